#include "lazy/debug/call_site.h"

#include <pthread.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/llvm/source_line.h"
#include "tenuto/error.h"

namespace tenuto::lazy {
namespace {

// Looking up a line takes milliseconds.
constexpr size_t kMaxCandidates = 4;

thread_local std::shared_ptr<CallSite> unnamed;

struct Frame {
  const Frame* caller;
  const void* return_address;
};

std::span<const std::byte> OwnStack() {
  pthread_attr_t attributes;
  void* lowest = nullptr;
  size_t size = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return {static_cast<const std::byte*>(lowest), size};
}

// A caller that keeps no frame pointer leaves any value in its place, but then it is the user's own
// code, and what follows it is never looked at.
[[gnu::no_sanitize_address]] void ReadCallers(const Frame* frame, std::span<const void*> callers) {
  thread_local const std::span<const std::byte> kStack = OwnStack();
  const auto is_on_stack = [](const Frame* at) {
    const auto* byte = reinterpret_cast<const std::byte*>(at);
    return byte >= kStack.data() && byte + sizeof *at <= kStack.data() + kStack.size();
  };
  for (const void*& caller : callers) {
    caller = frame->return_address;
    const Frame* next = frame->caller;
    const bool is_aligned = reinterpret_cast<uintptr_t>(next) % alignof(Frame) == 0;
    if (next <= frame || !is_aligned || !is_on_stack(frame) || !is_on_stack(next)) return;
    frame = next;
  }
}

std::string Places(std::string_view message, std::span<const SitedNode> sites, int32_t node) {
  std::set<std::string> places;
  size_t candidates = 0;
  for (const SitedNode& sited : sites) {
    const bool is_meant = node >= 0
                              ? sited.node == node
                              : message.starts_with(absl::StrCat(sited.origin.short_name(), ":"));
    if (is_meant && candidates++ < kMaxCandidates) places.insert(sited.site->Describe());
  }
  places.erase("");  // the host has yet to name the op that is running
  if (places.empty()) return std::string(message);
  return absl::StrCat(message, " (recorded at ", absl::StrJoin(places, " or "),
                      candidates > kMaxCandidates ? " or later)" : ")");
}

}  // namespace

std::string CallSite::Describe() const {
  return host_names_call_sites ? text : codegen::SourceLine(callers);
}

std::shared_ptr<CallSite> CurrentCallSite(const void* frame) {
  if (host_names_call_sites) return unnamed ? unnamed : unnamed = std::make_shared<CallSite>();
  auto site = std::make_shared<CallSite>();
  if (frame != nullptr) ReadCallers(static_cast<const Frame*>(frame), site->callers);
  return site;
}

std::shared_ptr<CallSite> TakeCallSite() { return std::move(unnamed); }

std::exception_ptr WithCallSite(const std::exception_ptr& error, std::span<const SitedNode> sites,
                                int32_t node) {
  try {
    std::rethrow_exception(error);
  } catch (const IndexError& cause) {
    return std::make_exception_ptr(IndexError(Places(cause.what(), sites, node)));
  } catch (const ZeroDivisionError& cause) {
    return std::make_exception_ptr(ZeroDivisionError(Places(cause.what(), sites, node)));
  } catch (const OutOfMemoryError&) {
    return error;
  } catch (const Error& cause) {
    return std::make_exception_ptr(Error(Places(cause.what(), sites, node)));
  } catch (...) {
    return error;
  }
}

}  // namespace tenuto::lazy
