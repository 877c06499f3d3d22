#include "boundary.hpp"

#include <algorithm>
#include <cstdio>
#include <exception>
#include <new>
#include <utility>

#include "undrift/error.hpp"
#include "undrift/localizations.hpp"

namespace undrift::c {
namespace {

// Not a string: keeping it must not need memory, nor a destructor in a library that is unloaded.
thread_local char message[2048];

int failed(undrift_status status, const char* cause) noexcept {
  std::snprintf(message, sizeof message, "%s", cause);
  return status;
}

constexpr std::size_t header_bytes = sizeof(long long);

}  // namespace

int status_of_exception() noexcept {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return failed(refusal.status, refusal.what());
  } catch (const Error& error) {
    const bool cancelled = error.kind() == Error::Kind::cancelled;
    return failed(cancelled ? UNDRIFT_CANCELLED : UNDRIFT_BAD_INPUT, error.what());
  } catch (const std::bad_alloc&) {
    return failed(UNDRIFT_OUT_OF_MEMORY, "there is not enough memory");
  } catch (const std::exception& error) {
    return failed(UNDRIFT_INTERNAL_ERROR, error.what());
  } catch (...) {
    return failed(UNDRIFT_INTERNAL_ERROR, "an unknown exception was thrown");
  }
}

std::size_t length_of(const void* values, long long count, const char* name) {
  if (count < 0 || std::cmp_greater(count, limits::rows)) {
    throw Refusal("the count of " + std::string(name) + " is " + std::to_string(count) +
                  "; it must be from 0 to " + std::to_string(limits::rows));
  }
  if (count > 0) given(static_cast<const std::byte*>(values), name);
  return static_cast<std::size_t>(count);
}

void require_length(const void* values, long long count, std::size_t needed, const char* name) {
  if (length_of(values, count, name) != needed) {
    throw Refusal("the count of " + std::string(name) + " is " + std::to_string(count) +
                  "; it must be " + std::to_string(needed));
  }
}

int one_of(int value, int last, const char* name) {
  if (value < 0 || value > last) {
    throw Refusal(std::string(name) + " is " + std::to_string(value) + "; it must be from 0 to " +
                  std::to_string(last));
  }
  return value;
}

std::size_t size_of(const void* record, const char* name) {
  constexpr long long most_bytes = 1024;
  long long size = 0;
  std::memcpy(&size, &given(static_cast<const std::byte*>(record), name), sizeof size);
  if (size <= 0 || size > most_bytes || size % header_bytes != 0) {
    throw Refusal(std::string(name) + ".size is " + std::to_string(size) +
                  "; set it to the size of the struct in bytes");
  }
  return static_cast<std::size_t>(size);
}

void read_record(const void* record, std::span<std::byte> ours, const char* name) {
  const std::span theirs(static_cast<const std::byte*>(record), size_of(record, name));
  const std::size_t known = std::min(theirs.size(), ours.size());
  if (std::ranges::any_of(theirs.subspan(known),
                          [](std::byte one) { return one != std::byte{}; })) {
    throw Refusal(std::string(name) + " sets a member that undrift " UNDRIFT_VERSION
                                      " does not have; use a newer library");
  }
  std::memcpy(ours.data(), theirs.data(), known);
}

void write_record(std::span<const std::byte> ours, void* record, const char* name) {
  const std::span theirs(static_cast<std::byte*>(record), size_of(record, name));
  for (std::size_t i = header_bytes; i < theirs.size(); ++i) {
    theirs[i] = i < ours.size() ? ours[i] : std::byte{};
  }
}

}  // namespace undrift::c

const char* undrift_version() { return UNDRIFT_VERSION; }

const char* undrift_message() { return undrift::c::message; }
