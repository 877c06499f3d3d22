#include "splice.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <utility>

#include "undrift/error.hpp"

namespace undrift::text {
namespace {

double power_of_ten(int exponent) {
  static constexpr std::array<double, 19> exact{1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,
                                                1e7,  1e8,  1e9,  1e10, 1e11, 1e12, 1e13,
                                                1e14, 1e15, 1e16, 1e17, 1e18};
  return std::cmp_less(exponent, exact.size()) ? exact[exponent] : std::pow(10.0, exponent);
}

// NaN for anything but a number. std::from_chars knows no decimal comma, and Apple's reads no
// floats. The last bit may be off, which is far below the decimals that are written.
double parse(std::string_view text, char decimal) {
  constexpr double none = std::numeric_limits<double>::quiet_NaN();
  constexpr std::uint64_t full = 1'000'000'000'000'000'000;
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty()) return none;
  std::uint64_t mantissa = 0;
  int exponent = 0;
  int fraction = 0;
  std::size_t at = 0;
  for (; at < text.size(); ++at) {
    const auto digit = static_cast<unsigned>(text[at] - '0');
    if (digit > 9) {
      if (text[at] != decimal) break;
      fraction = 1;
    } else if (mantissa < full) {
      mantissa = 10 * mantissa + digit;
      exponent -= fraction;
    } else {
      exponent += 1 - fraction;
    }
  }
  if (at < text.size()) {
    if (text[at] != 'e' && text[at] != 'E') return none;
    text.remove_prefix(at + 1);
    if (text.starts_with('+')) text.remove_prefix(1);
    std::int16_t stated = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), stated).ec != std::errc{}) {
      return none;
    }
    exponent += stated;
  }
  const auto whole = static_cast<double>(mantissa);
  const double scale = power_of_ten(std::abs(exponent));
  const double size = exponent < 0 ? whole / scale : whole * scale;
  return negative ? -size : size;
}

// Appends `units` of the last decimal. Never with an exponent, which ThunderSTORM misreads.
void print(double units, int digits, char decimal, std::string& out) {
  std::array<char, std::numeric_limits<double>::max_exponent10 + 2> buffer;
  char* const begin = buffer.data();
  char* const end = begin + buffer.size();
  const double size = std::abs(units) + 0.5;
  // Before macOS 13.3, std::to_chars writes only integers.
  const std::string_view text(
      begin, size < 1e18 ? std::to_chars(begin, end, static_cast<std::int64_t>(size)).ptr
                         : begin + std::snprintf(begin, buffer.size(), "%.0f", size));
  const auto decimals = static_cast<std::size_t>(digits);
  if (units < 0 && size >= 1) out += '-';
  if (text.size() > decimals) {
    out += text.substr(0, text.size() - decimals);
    out += decimal;
    out += text.substr(text.size() - decimals);
  } else {
    out += {'0', decimal};
    out.append(decimals - text.size(), '0');
    out += text;
  }
}

// A cell without its padding and quotes. If that leaves nothing, all of it but a closing CR.
std::string_view content(std::string_view cell) {
  const auto filled = [](char c) { return static_cast<unsigned char>(c) > ' ' && c != '"'; };
  const auto first = std::ranges::find_if(cell, filled);
  if (first == cell.end()) return cell.substr(0, cell.size() - (cell.ends_with('\r') ? 1 : 0));
  return {first, std::find_if(cell.rbegin(), cell.rend(), filled).base()};
}

class Splicer {
 public:
  Splicer(std::string_view data, std::string_view outline, Marks marks, std::vector<Move> moves)
      : data_(data), outline_(outline), marks_(marks), moves_(std::move(moves)) {
    std::ranges::sort(moves_, {}, &Move::target);
    std::size_t last_place = 0;
    for (const Move& move : moves_) last_place = std::max({last_place, move.source, move.target});
    starts_.resize(last_place + 2);
    out_.reserve(data.size() + data.size() / 4);
  }

  Spliced run(std::span<const bool> is_row, std::span<const bool> keep, std::size_t rows) {
    std::size_t row = 0;
    for (std::size_t begin = 0, line = 0; begin < data_.size(); ++line) {
      const std::size_t end = std::min(outline_.find(marks_.newline, begin), data_.size());
      if (is_row.empty() || (line < is_row.size() && is_row[line])) {
        if (row == rows) throw Error(changed);
        if (keep.empty() || keep[row]) {
          move_row(begin, end, row);
        } else {
          drop_row(begin, end);
        }
        ++row;
      }
      begin = end + 1;
    }
    if (row != rows) throw Error(changed);
    copy_up_to(data_.size());
    return {std::move(out_), replaced_};
  }

 private:
  static constexpr const char* changed = "the file changed after it was read; run again";

  void copy_up_to(std::size_t end) {
    out_ += data_.substr(copied_, end - copied_);
    copied_ = end;
  }

  void find_cells(std::size_t begin, std::size_t end) {
    std::size_t* const starts = starts_.data();
    const std::size_t wanted = starts_.size();
    starts[0] = begin;
    std::size_t found = 1;
    for (std::size_t at = begin; at < end && found < wanted; ++at) {
      starts[found] = at + 1;
      found += outline_[at] == marks_.separator ? 1 : 0;
    }
    if (found + 1 < wanted) throw Error(changed);
    if (found < wanted) starts[found] = end + 1;
  }

  [[nodiscard]] std::string_view cell(std::size_t place) const {
    return data_.substr(starts_[place], starts_[place + 1] - starts_[place] - 1);
  }

  void move_row(std::size_t begin, std::size_t end, std::size_t row) {
    find_cells(begin, end);
    for (const Move& move : moves_) {
      const std::string_view target = content(cell(move.target));
      const double old = parse(target, marks_.decimal);
      const double raw =
          move.source == move.target ? old : parse(content(cell(move.source)), marks_.decimal);
      replaced_ = replaced_ || std::abs(raw - old) > 0;
      const double moved = raw + move.shifts[row];
      const double units = moved * power_of_ten(move.digits);
      const auto start = static_cast<std::size_t>(target.data() - data_.data());
      // What did not move keeps its text, and a column that is named twice moves once.
      if (moved == old || !std::isfinite(units) || start < copied_) continue;
      copy_up_to(start);
      copied_ += target.size();
      const bool quote =
          marks_.decimal == marks_.separator &&
          data_.substr(starts_[move.target], start - starts_[move.target]).find('"') ==
              std::string_view::npos;
      if (quote) out_ += '"';
      print(units, move.digits, marks_.decimal, out_);
      if (quote) out_ += '"';
    }
  }

  void drop_row(std::size_t begin, std::size_t end) {
    copy_up_to(begin);
    copied_ = std::min(end + 1, data_.size());
    if (end < data_.size()) return;
    // The last line had no end, so neither has the one that is now last.
    for (const char mark : {marks_.newline, '\r'}) {
      if (out_.ends_with(mark)) out_.pop_back();
    }
  }

  std::string_view data_, outline_;
  Marks marks_;
  std::vector<Move> moves_;
  std::vector<std::size_t> starts_;
  std::string out_;
  std::size_t copied_ = 0;
  bool replaced_ = false;
};

}  // namespace

Spliced splice(std::string_view data, std::string_view outline, Marks marks,
               std::vector<Move> moves, std::span<const bool> is_row, std::span<const bool> keep) {
  const std::size_t rows = moves.empty() ? 0 : moves[0].shifts.size();
  const auto fits = [&](const Move& move) { return move.shifts.size() == rows && move.digits > 0; };
  if (moves.empty() || !std::ranges::all_of(moves, fits) || outline.size() != data.size() ||
      (!keep.empty() && keep.size() != rows)) {
    throw Error("the arguments do not describe the same rows");
  }
  return Splicer(data, outline, marks, std::move(moves)).run(is_row, keep, rows);
}

}  // namespace undrift::text
