#include "ir/op_kind.h"

#include <cstdint>
#include <deque>
#include <limits>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "base/locks.h"
#include "tenuto/error.h"

namespace tenuto::ir {
namespace {

class NameTable {
 public:
  static NameTable& Get() {
    static absl::NoDestructor<NameTable> table;
    return *table;
  }

  NameTable() {
    for (const OpInfo& info : kPrimitives) Intern(info.name);
    Intern("");  // Id::kNone
  }

  OpKind Intern(std::string_view name) {
    const std::scoped_lock lock(mutex_);
    if (auto found = ids_.find(name); found != ids_.end()) return found->second;
    if (names_.size() > std::numeric_limits<uint16_t>::max()) {
      throw Error(absl::StrCat(name, ": more than ", names_.size(), " op names are in use"));
    }
    const auto id = static_cast<OpKind::Id>(names_.size());
    ids_.emplace(names_.emplace_back(name), id);
    return id;
  }

  std::string_view Name(OpKind kind) {
    const std::scoped_lock lock(mutex_);
    return names_[kind.index()];
  }

 private:
  std::mutex& mutex_ = base::MutexOf(base::Lock::kOpNames);
  std::deque<std::string> names_;  // never moves a name
  absl::flat_hash_map<std::string_view, OpKind::Id> ids_;
};

}  // namespace

OpKind OpKind::Intern(std::string_view qualified_name) {
  return NameTable::Get().Intern(qualified_name);
}

std::string_view OpKind::name() const {
  return is_primitive() ? info().name : NameTable::Get().Name(*this);
}

std::string_view OpKind::short_name() const {
  const std::string_view qualified = name().substr(0, name().find(" ("));  // see faults.h
  return qualified.substr(qualified.rfind(':') + 1);
}

}  // namespace tenuto::ir
