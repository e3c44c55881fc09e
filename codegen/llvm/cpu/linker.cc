#include "codegen/llvm/cpu/linker.h"

#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>

#include "llvm/Object/ELFObjectFile.h"
#include "tenuto/error.h"

namespace tenuto::codegen {
namespace {

namespace elf = llvm::ELF;
using llvm::cantFail;

// jmp *2(%rip), and two bytes that align the word after it.
constexpr std::string_view kJump("\xff\x25\x02\x00\x00\x00\xcc\xcc", 8);

class Linker {
 public:
  explicit Linker(const std::string& object)
      : file_(cantFail(llvm::object::ELF64LEObjectFile::create({object, ""}))) {}

  runtime::CodeImage Link() {
    for (const llvm::object::ELFSectionRef section : file_.sections()) {
      if ((section.getFlags() & elf::SHF_ALLOC) == 0 || section.getType() != elf::SHT_PROGBITS)
        continue;
      starts_[section.getIndex()] = Append(cantFail(section.getContents()), section.getAlignment());
    }
    for (const llvm::object::ELFSymbolRef symbol : file_.symbols()) {
      if (symbol.getELFType() != elf::STT_FUNC || symbol.getBinding() != elf::STB_GLOBAL) continue;
      image_.functions[cantFail(symbol.getName()).str()] = OffsetOf(symbol);
    }
    for (const llvm::object::SectionRef& section : file_.sections()) {
      const auto target = cantFail(section.getRelocatedSection());
      if (target == file_.section_end() || !starts_.contains(target->getIndex())) continue;
      for (const llvm::object::ELFRelocationRef relocation : section.relocations()) {
        Apply(relocation,
              starts_[target->getIndex()] + static_cast<int64_t>(relocation.getOffset()));
      }
    }
    return std::move(image_);
  }

 private:
  int64_t Append(std::string_view bytes, llvm::Align alignment) {
    image_.bytes.resize(llvm::alignTo(image_.bytes.size(), alignment));
    image_.bytes += bytes;
    return std::ssize(image_.bytes) - std::ssize(bytes);
  }

  // Of the word that will hold an external function's address.
  int64_t WordFor(const llvm::object::SymbolRef& symbol) {
    const auto [entry, is_new] = image_.imports.try_emplace(cantFail(symbol.getName()).str());
    if (is_new) {
      Append(kJump, llvm::Align(8));
      entry->second = Append(std::string(8, '\0'), llvm::Align(8));
    }
    return entry->second;
  }

  int64_t OffsetOf(const llvm::object::SymbolRef& symbol) {
    const auto section = cantFail(symbol.getSection());
    if (section == file_.section_end()) return WordFor(symbol) - std::ssize(kJump);
    return starts_.at(section->getIndex()) + static_cast<int64_t>(cantFail(symbol.getValue()));
  }

  void Apply(const llvm::object::ELFRelocationRef& relocation, int64_t place) {
    const uint64_t type = relocation.getType();
    const bool is_direct = type == elf::R_X86_64_PC32 || type == elf::R_X86_64_PLT32;
    if (!is_direct && type != elf::R_X86_64_GOTPCREL && type != elf::R_X86_64_GOTPCRELX &&
        type != elf::R_X86_64_REX_GOTPCRELX) {
      throw Error("the code has a relocation of type " + std::to_string(type));
    }
    const llvm::object::SymbolRef symbol = *relocation.getSymbol();
    const int64_t target = is_direct ? OffsetOf(symbol) : WordFor(symbol);
    const auto distance = static_cast<int32_t>(target + cantFail(relocation.getAddend()) - place);
    std::memcpy(&image_.bytes[place], &distance, sizeof distance);
  }

  const llvm::object::ELF64LEObjectFile file_;
  std::map<uint64_t, int64_t> starts_;  // by section
  runtime::CodeImage image_;
};

}  // namespace

runtime::CodeImage Link(const std::string& object) { return Linker(object).Link(); }

}  // namespace tenuto::codegen
