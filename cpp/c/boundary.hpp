// What every C function does at its edge: checks its arguments, and turns exceptions into statuses.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>

#include "undrift/undrift.h"

namespace undrift::c {

/// A fault that the C layer finds itself.
class Refusal : public std::runtime_error {
 public:
  explicit Refusal(const std::string& message, undrift_status code = UNDRIFT_BAD_ARGUMENT)
      : std::runtime_error(message), status(code) {}

  undrift_status status;
};

/// Keeps the message of the exception that is being handled, and returns its status.
int status_of_exception() noexcept;

template <class Work>
int guarded(const Work& work) noexcept {
  try {
    work();
    return UNDRIFT_SUCCESS;
  } catch (...) {
    return status_of_exception();
  }
}

template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) throw Refusal(std::string(name) + " is a null pointer");
  return *pointer;
}

/// Makes a handle from what `make` returns, or leaves a null one.
template <class Handle, class Make>
int created(Handle** handle, const Make& make) noexcept {
  return guarded([&] {
    given(handle, "the place for the new handle") = nullptr;
    *handle = new Handle(make());  // NOLINT(bugprone-unhandled-exception-at-new)
  });
}

/// The length of an array, which may be null if it is empty.
std::size_t length_of(const void* values, long long count, const char* name);

/// The same, for one that must hold exactly `needed` values.
void require_length(const void* values, long long count, std::size_t needed, const char* name);

/// A constant from 0 to `last`.
int one_of(int value, int last, const char* name);

/// The size that a caller's struct states.
std::size_t size_of(const void* record, const char* name);

/// Copies a caller's struct, which may be an older or a newer one, into `ours`, which is zero.
void read_record(const void* record, std::span<std::byte> ours, const char* name);

template <class Record>
Record read(const Record* record, const char* name) {
  Record ours{};
  read_record(record, std::as_writable_bytes(std::span(&ours, 1)), name);
  return ours;
}

/// Fills all of a caller's struct but its size. Members that this version lacks become 0.
void write_record(std::span<const std::byte> ours, void* record, const char* name);

template <class Record>
void write(const Record& ours, Record* record, const char* name) {
  write_record(std::as_bytes(std::span(&ours, 1)), record, name);
}

}  // namespace undrift::c
