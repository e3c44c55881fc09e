// Bad files, and what saving does to a folder. The Python tests compare with NumPy and safetensors.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "files/input_file.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/host/allocator.h"
#include "tenuto/tenuto.h"
#include "tests/support/matchers.h"
#include "tests/support/scratch.h"

namespace tenuto::test {
namespace {

namespace fs = std::filesystem;
using FilesAndCauses = std::vector<std::pair<std::string, std::string>>;

std::string Npy(std::string_view header, std::string_view data) {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' +
         std::string(header) + std::string(data);
}

std::string NpyOf(const std::string& type, const std::string& shape, std::string_view data) {
  return Npy("{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + "}", data);
}

std::string Safetensors(std::string_view header, std::string_view data) {
  return static_cast<char>(header.size()) + std::string(7, '\0') + std::string(header) +
         std::string(data);
}

class IoTest : public testing::Test {
 protected:
  const fs::path folder_ = ScratchFolder();
  const fs::path path_ = folder_ / "x.safetensors";
};

TEST_F(IoTest, ReadsHeadersInAnySpelling) {
  const std::string header = "{\"shape\":(2L,) ,\t'fortran_order':True,'descr':'>i2'}\r\n";
  EXPECT_THAT(load_npy(WriteFile(path_, Npy(header, "\1\2\xff\xfe"))), Is("i16[258, -2]"));
  EXPECT_THAT(load_npy(WriteFile(path_, NpyOf("'|b1'", "()", "\7"))) == true, Is("bool(1)"));
}

TEST_F(IoTest, RefusesAFileCutOffAnywhere) {
  save_npy(path_, "f32[1, 2]"_t);
  const std::string npy = ReadFile(path_);
  for (size_t size = 1; size < npy.size(); ++size) {
    EXPECT_FAILS(load_npy(WriteFile(path_, npy.substr(0, size))), path_.native(), "cut off");
  }
  save_safetensors(path_, {{"a", "f32[1, 2]"_t}});
  const std::string whole = ReadFile(path_);
  for (size_t size = 1; size < whole.size(); ++size) {
    EXPECT_FAILS(load_safetensors(WriteFile(path_, whole.substr(0, size))), path_.native(),
                 "cut off");
  }
}

TEST_F(IoTest, RefusesBadNpyFilesByName) {
  EXPECT_FAILS(load_npy(path_), path_.native(), "missing");
  EXPECT_FAILS(load_npy(folder_), folder_.native(), "not a regular file");
  EXPECT_FAILS(save_npy(path_, "bf16[1]"_t), path_.native(), "NumPy has no bfloat16");
  for (const auto& [contents, cause] : FilesAndCauses{
           {"", "empty"},
           {"1,2,3", "not a .npy file"},
           {"PK\3\4", ".npz"},
           {"\x93NUMPY\4\1....", "version 4"},
           {Npy("{'descr': '<f4'}", ""), "lacks"},
           {NpyOf("'<c8'", "()", ""), "no dtype for '<c8'"},
           {NpyOf("[('a', '<f4')]", "()", ""), "structured"},
           {NpyOf("'|u1'", "(-1,)", ""), "no tensor has the shape"},
           {NpyOf("'|u1'", "(4294967296, 4294967296)", ""), "no tensor has the shape"},
           {NpyOf("'|u1'", "(1000000000000,)", "a"), "1 of the 1000000000000 bytes"},
           {NpyOf("'|u1'", "(1,)", "abc"), "another 2 bytes"},
       }) {
    EXPECT_FAILS(load_npy(WriteFile(path_, contents)), path_.native(), cause);
  }
}

TEST_F(IoTest, RefusesBadSafetensorsByName) {
  const std::string a = R"({"a":{"dtype":"F32","shape":[1],"data_offsets":[0,4]})";
  const std::string b = R"(,"b":{"dtype":"F32","shape":[1],"data_offsets":)";
  for (const auto& [contents, cause] : FilesAndCauses{
           {"<!DOCTYPE html>", "not a safetensors file"},
           {"version 1\noid sha256:00\nsize 4\n", "Git LFS pointer"},
           {Safetensors(a, "aaaa"), "not valid JSON"},
           {Safetensors(R"({"a":{"dtype":"F32"}})", ""), "the tensor a: it lacks"},
           {Safetensors(R"({"a":{"dtype":"U16"}})", ""), "no dtype U16"},
           {Safetensors(a + "}", "aaaabb"), "the last 2 bytes belong to no tensor"},
           {Safetensors(a + b + "[2,6]}}", "aaaabb"), "b claims bytes 2 to 6"},
           {Safetensors(a + b + "[4,6]}}", "aaaabb"), "its shape needs 4 bytes"},
           {Safetensors(a + R"(,"a":{}})", "aaaa"), R"(the key "a" appears twice)"},
           {Safetensors(R"({"__metadata__":)" + std::string(100, '['), ""),
            "nests more than 64 deep"},
           {Safetensors(a + b + "[4,-1]}}", "aaaa"), "natural number"},
       }) {
    EXPECT_FAILS(load_safetensors(WriteFile(path_, contents)), path_.native(), cause);
  }
}

TEST_F(IoTest, RefusesBadIndexesByName) {
  const fs::path index = folder_ / "i.json";
  for (const auto& [contents, cause] : FilesAndCauses{
           {"[]", "expected a JSON object"},
           {R"({"metadata": {"weight_map": {}}})", "no weight_map"},
           {R"({"weight_map": ["x"]})", "expected a JSON object"},
           {R"({"weight_map": {"a": 1}})", "the shard of a is not a file's name"},
           {R"({"weight_map": {"a": "x", "a": "y"}})", R"(the key "a" appears twice)"},
       }) {
    EXPECT_FAILS(load_safetensors(WriteFile(index, contents)), index.native(), cause);
  }
}

TEST_F(IoTest, LoadedTensorsNoLongerDependOnTheirFiles) {
  // Over two of the pieces that threads read, and not a multiple of them.
  std::vector<int64_t> values(600'001);
  std::iota(values.begin(), values.end(), 7);
  const Tensor x = tensor(values);
  save_npy(folder_ / "x.npy", x);
  save_safetensors(path_, {{"a", x}, {"b", x}});
  save_safetensors(folder_ / "shards", {{"a", x}, {"b", x}}, {}, 1);
  const std::vector<Tensor> loaded = {load_npy(folder_ / "x.npy"), load_safetensors(path_).at("b"),
                                      load_safetensors(folder_ / "shards").at("b")};
  for (const size_t bytes : {6'000'000, 0}) {
    for (const fs::path& file : fs::directory_iterator(folder_)) {
      WriteFile(file, std::string(bytes, 'x'));
    }
    for (const Tensor& each : loaded) {
      EXPECT_TRUE(std::equal(values.begin(), values.end(), each.const_data_ptr<int64_t>()));
    }
  }
}

TEST_F(IoTest, AFileThatIsWrittenWhileItIsReadIsRefused) {
  const files::InputFile file(WriteFile(path_, "abcdef"));
  file.RequireUnchanged();
  WriteFile(path_, "abc");
  const auto is_refused = testing::ThrowsMessage<Error>(testing::HasSubstr("changed while"));
  EXPECT_THAT([&] { file.Read(0, 6); }, is_refused);
  EXPECT_THAT([&] { file.RequireUnchanged(); }, is_refused);
}

TEST_F(IoTest, MappingReadsNothingIntoTheAllocatorAndLoadingOneCopy) {
  constexpr int64_t kBytes = 1 << 20;
  const Tensor x = tensor(std::vector<float>(kBytes / 4));
  save_npy(folder_ / "x.npy", x);
  save_safetensors(path_, {{"a", x}, {"b", x}}, {}, 1);
  runtime::Allocator& allocator = runtime::Allocator::Global();
  allocator.ReleaseCache();
  const auto held = [&] { return allocator.usage().live_bytes + allocator.usage().cached_bytes; };
  const int64_t before = held();
  const auto mapped = std::pair(map_npy(folder_ / "x.npy"), map_safetensors(path_));
  EXPECT_EQ(held(), before);
  const auto loaded = std::pair(load_npy(folder_ / "x.npy"), load_safetensors(path_));
  EXPECT_EQ(held(), before + (3 * kBytes));
}

TEST_F(IoTest, MappedTensorsOutliveChangesAndANewSave) {
  save_safetensors(path_, {{"a", "f32[1, 2]"_t}, {"b", "f32[3]"_t}, {"c", "f32[4]"_t}});
  const std::map<std::string, Tensor> tensors = map_safetensors(path_);
  tensors.at("a").add_(1);
  *tensors.at("b").data_ptr<float>() = 5;
  sync();
  EXPECT_THAT(load_safetensors(path_).at("a"), Is("f32[1, 2]"));
  save_safetensors(path_, tensors);
  EXPECT_THAT(tensors.at("c") + 0, Is("f32[4]"));
  EXPECT_THAT(load_safetensors(path_).at("a") * load_safetensors(path_).at("b"), Is("f32[10, 15]"));
}

TEST_F(IoTest, ShardsReplaceTheSingleFileAndAreChecked) {
  save_safetensors(path_, {{"old", "f32[0]"_t}});
  save_safetensors(path_, {{"a", "f32[1, 2]"_t}, {"b", "i8[3]"_t}, {"c", "i8[4]"_t}}, {}, 8);
  EXPECT_THAT(load_safetensors(path_).at("c"), Is("i8[4]"));
  const fs::path second = folder_ / "x-00002-of-00002.safetensors";
  save_safetensors(second, {{"b", "i8[3]"_t}});
  EXPECT_FAILS(load_safetensors(path_), second.native(), "no tensor c");
  const fs::path index = WriteFile(folder_ / "i.json", R"({"weight_map": {"a": "../x"}})");
  EXPECT_FAILS(load_safetensors(index), index.native(), "another folder");
}

TEST_F(IoTest, AFailedSaveLeavesTheOldFileAndASaveKeepsLinksAndPermissions) {
  save_npy(path_, "i64[1]"_t);
  fs::permissions(path_, fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_THROW(save_npy(path_, floor_divide("i64[1]"_t, "i64[0]"_t)), ZeroDivisionError);
  EXPECT_THAT(load_npy(path_), Is("i64[1]"));
  fs::create_symlink(path_, folder_ / "link");
  save_npy(folder_ / "link", "i64[2]"_t);
  EXPECT_THAT(load_npy(path_), Is("i64[2]"));
  EXPECT_EQ(fs::status(path_).permissions() & fs::perms::others_read, fs::perms::none);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_), {}), 2);
}

}  // namespace
}  // namespace tenuto::test
