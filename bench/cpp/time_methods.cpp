// time_methods FILE METHOD prints the seconds of a second, warm estimate. FILE holds four doubles
// for each localization: frame, x, y and precision. The METHOD "c" is the default through the
// C interface, which copies the columns.
#include <undrift/undrift.h>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <fstream>
#include <string_view>

#include <undrift/undrift.hpp>
#include <vector>

namespace {

using Row = std::array<double, 4>;

void estimate_from_c(const std::vector<Row>& rows) {
  undrift_table* table = nullptr;
  undrift_table_create(&table);
  const std::array columns{UNDRIFT_FRAME, UNDRIFT_X, UNDRIFT_Y, UNDRIFT_PRECISION_X};
  std::vector<double> values(rows.size());
  for (std::size_t k = 0; k < columns.size(); ++k) {
    for (std::size_t row = 0; row < rows.size(); ++row) values[row] = rows[row][k];
    undrift_table_set(table, columns[k], values.data(), std::ssize(values));
  }
  undrift_drift* drift = nullptr;
  const int status = undrift_estimate(table, nullptr, nullptr, &drift);
  undrift_drift_free(drift);
  undrift_table_free(table);
  if (status != 0) throw undrift::Error("the estimate failed");
}

double seconds(const std::vector<Row>& rows, std::string_view method) {
  const auto column = [&](int k) { return undrift::Column(&rows.at(0)[k], sizeof(Row)); };
  undrift::Localizations locs;
  locs.count = rows.size();
  locs.frame = column(0);
  locs.position = {column(1), column(2)};
  locs.precision = {column(3)};
  const auto start = std::chrono::steady_clock::now();
  if (method == "auto") undrift::estimate(locs);
  if (method == "c") estimate_from_c(rows);
  if (method == "basdi") undrift::estimate(locs, undrift::Basdi{});
  if (method == "correlation") undrift::estimate(locs, undrift::Correlation{});
  if (method == "fiducials") undrift::estimate(locs, undrift::Fiducials{});
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) return EXIT_FAILURE;
  const auto bytes = std::filesystem::file_size(arguments[1]);
  std::vector<Row> rows(bytes / sizeof(Row));
  std::ifstream(arguments[1], std::ios::binary)
      .read(reinterpret_cast<char*>(rows.data()), static_cast<std::streamsize>(bytes));
  seconds(rows, arguments[2]);
  std::printf("%g\n", seconds(rows, arguments[2]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
