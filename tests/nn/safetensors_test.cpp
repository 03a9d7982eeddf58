#include <sys/resource.h>

#include <csignal>

#include "nn/values.hpp"
#include "support/opaque_device.hpp"
#include "support/process.hpp"

namespace keyrail::test {
namespace {

using namespace std::string_literals;
namespace fs = std::filesystem;

std::string file_of(const std::string& header, const std::string& data = "") {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

class Safetensors : public testing::Test {
 protected:
  std::string error_for(const std::string& content) {
    return error_message([&] { load_safetensors(folder.write("file", content)); });
  }

  const ScratchFolder folder;
  const std::string path = folder / "file";
};

TEST_F(Safetensors, ReadsWhatPythonWrote) {
  const auto [tensors, metadata] = load_safetensors(
      folder.write("file", file_of(R"({"__metadata__":{"k":"v"},)"
                                   R"("a":{"dtype":"F32","shape":[1,1],"data_offsets":[0,4]},)"
                                   R"("b":{"dtype":"I16","shape":[2],"data_offsets":[4,8]}}  )",
                                   "\x00\x00\xc0?\x01\x00\x02\x00"s)));
  EXPECT_EQ(metadata, (Metadata{{"k", "v"}}));
  EXPECT_EQ(shape(tensors.at("a")), "[1, 1]");
  EXPECT_EQ(tensors.at("a").item<float>(), 1.5);
  EXPECT_EQ(tensors.at("b").dtype(), int16);
  EXPECT_THAT(values(tensors.at("b")), near({1, 2}));
}

TEST_F(Safetensors, WritesAlignedDataAfterAPaddedHeader) {
  save_safetensors(path, {{{"a", ones({1}, uint8)}, {"b", full({}, 1.5)}}});
  EXPECT_EQ(read_file(path),
            file_of(R"({"a":{"data_offsets":[4,5],"dtype":"U8","shape":[1]},)"
                    R"("b":{"data_offsets":[0,4],"dtype":"F32","shape":[]}}       )",
                    "\x00\x00\xc0?\x01"s));
}

TEST_F(Safetensors, KeepsEveryDTypeLayoutAndDevice) {
  TensorFile saved{{{"empty", zeros({0, 3})},
                    {"transposed", wave({2, 3}).t()},
                    {"expanded", wave({3}).expand({2, 3})},
                    {"offset", wave({5}).narrow(0, 2, 2)},
                    {"far \"away\" é", wave({3}).to(opaque_device())}},
                   {{"note", "two\nlines"}}};
  for (const DType dtype : kAllDTypes) {
    if (dtype == complex128) continue;  // the format has none
    saved.tensors[std::string(to_string(dtype))] = arange(3).to(dtype);
  }
  save_safetensors(path, saved);
  const TensorFile loaded = load_safetensors(path);
  EXPECT_EQ(loaded.metadata, saved.metadata);
  EXPECT_EQ(snapshot(loaded.tensors), snapshot(saved.tensors));
  for (const auto& [name, tensor] : saved.tensors) {
    EXPECT_EQ(loaded.tensors.at(name).dtype(), tensor.dtype());
    EXPECT_EQ(shape(loaded.tensors.at(name)), shape(tensor));
  }
}

TEST_F(Safetensors, NamesTheFileAndTheFault) {
  const auto entry = [](const std::string& dtype, const std::string& shape, const std::string& at) {
    return R"({"dtype":)" + dtype + R"(,"shape":)" + shape + R"(,"data_offsets":)" + at + "}";
  };
  const auto lone = [](const std::string& tensor) {
    return file_of("{\"a\":" + tensor + "}", "1234");
  };
  const std::string f32 = "\"F32\"";
  const std::string sound = entry(f32, "[1]", "[0,4]");
  const std::pair<std::string, const char*> cases[] = {
      {"", "with 0 bytes it is no safetensors file"},
      {"PK\3\4 a zip file", "it is no safetensors file"},
      {file_of("{\"a\":"), "the header is broken"},
      {file_of("[]"), "not a JSON object"},
      {lone(entry(std::string(100'000, '[') + std::string(100'000, ']'), "[1]", "[0,4]")),
       "'dtype' is not a string"},
      {file_of(R"({"__metadata__":{"k":1}})"), "must be string"},
      {file_of("{}", "x"), "the tensors take 0 bytes, but the file holds 1"},
      {lone("3"), "tensor 'a': it has no 'dtype'"},
      {lone(entry("\"F8_E4M3\"", "[4]", "[0,4]")), "dtype \"F8_E4M3\" is not supported"},
      {lone(entry(f32, "[-1]", "[0,4]")), "'shape' is not a list of whole numbers"},
      {lone(entry(f32, "[1.5]", "[0,4]")), "'shape' is not a list of whole numbers"},
      {lone(entry(f32, "[18446744073709551615]", "[0,4]")), "'shape' is not a list"},
      {lone(entry(f32, "[4294967296,4294967296]", "[0,4]")), "tensor 'a': "},
      {lone(entry(f32, "[2]", "[0,4]")), "takes 8 bytes, but its data_offsets are [0, 4]"},
      {lone(entry(f32, "[1]", "[4]")), "data_offsets are [4]"},
      {lone(entry(f32, "[1]", "[4,8]")), "'a' begins at 4, but the data before it ends at 0"},
      {lone(entry(f32, "[1000000000000]", "[0,4000000000000]")), "it is cut short"},
      {lone(sound + ",\"b\":" + sound), "begins at 0, but the data before it ends at 4"},
      {lone(sound + ",\"a\":" + entry(f32, "[0]", "[0,0]")), "the tensors take 0 bytes"},
  };
  for (const auto& [content, fault] : cases) {
    EXPECT_THAT(error_for(content),
                testing::AllOf(testing::StartsWith(path + ": "), testing::HasSubstr(fault)));
  }
  EXPECT_REFUSED(load_safetensors(folder / "absent"), "absent: cannot be read: No such file");
  EXPECT_REFUSED(load_safetensors(folder.path()), "cannot be read: Is a directory");
}

TEST_F(Safetensors, RefusesAFileCutAnywhere) {
  save_safetensors(path, {{{"a", wave({3})}}});
  const std::string whole = read_file(path);
  for (std::size_t size = 8; size < whole.size(); ++size) {
    EXPECT_THAT(error_for(whole.substr(0, size)), testing::HasSubstr("cut short")) << size;
  }
}

TEST_F(Safetensors, RefusesWhatItCannotWrite) {
  EXPECT_REFUSED(save_safetensors(folder / "absent/file", {}), "cannot be written: No such file");
  EXPECT_REFUSED(save_safetensors(folder.path(), {}), "not a regular file");
  EXPECT_REFUSED(save_safetensors(path, {{{"a", Tensor()}}}), "'a' is undefined");
  EXPECT_REFUSED(save_safetensors(path, {{{"__metadata__", ones({1})}}}), "cannot be called");
  EXPECT_REFUSED(save_safetensors(path, {{{"\xFF", ones({1})}}}), "must be UTF-8");
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST_F(Safetensors, ReplacesALinksTargetAndKeepsItsPermissions) {
  const fs::perms shared_with_group{0660};
  fs::permissions(folder.write("file", "old"), shared_with_group);
  fs::create_symlink(path, folder / "latest");
  save_safetensors(folder / "latest", {{{"a", ones({1})}}});
  EXPECT_TRUE(fs::is_symlink(folder / "latest"));
  EXPECT_EQ(load_safetensors(path).tensors.size(), 1);
  EXPECT_EQ(fs::status(path).permissions(), shared_with_group);
}

TEST(SafetensorsOnAFullDisk, LeavesTheOldFileAndNothingElse) {
  in_fresh_process([](const ScratchFolder& folder) {
    const std::string path = folder.write("file", "old");
    const rlimit small{4096, 4096};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    EXPECT_REFUSED(save_safetensors(path, {{{"a", ones({5000})}}}), path + ": cannot be written");
    EXPECT_EQ(read_file(path), "old");
    EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 1);
  });
}

}  // namespace
}  // namespace keyrail::test
