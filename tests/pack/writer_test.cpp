#include "lumi_pack/writer.hpp"

#include "lumi_pack/array.hpp"
#include "support/packs.hpp"

namespace lumi_pack::test {
namespace {

// A .npy file as NumPy writes it for np.asfortranarray(np.uint8([[1, 2, 3], [4, 5, 6]])), but for its
// padding.
std::string fortran_array() {
  const std::string header = "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3), }\n";
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header + "\1\4\2\5\3\6";
}

}  // namespace

TEST_CASE("written fields of several kinds load together, with one geometry") {
  Workspace work;
  const Image plane{{2, 3, 1}, {1, 2, 3, 4, 5, 6}};
  const std::vector<std::uint8_t> mirrored{3, 2, 1, 6, 5, 4};
  Writer writer(work.dest);
  for (const char* name : {"cat", "ant"}) {
    writer.add("val", {{"before", plane},
                       {"after", plane},
                       {"label", name},
                       {"mask", plane},
                       {"depth", Encoded{FieldType::npy, fortran_array()}}});
  }
  CHECK(writer.finish().info.value_or(Info()).schema.classes == std::vector<std::string>{"ant", "cat"});
  CHECK_THROWS_AS(writer.finish(), UsageError);

  DatasetOptions options{.label_field = {{"label", "mask", "depth"}}};
  options.image_field = {"before", "after"};
  Loader loader(Dataset(work.dest, options),
                {.batch_size = 2, .transform = {RandomHorizontalFlip{1}}, .shuffle = Shuffle::off});
  const Batch batch = loader.next().value_or(Batch());
  REQUIRE(batch.views.size() == 2);
  for (const Images& images : batch.views)
    CHECK(std::equal(mirrored.begin(), mirrored.end(), images.data.get()));
  CHECK(batch.fields.at(0).integers == std::vector<std::int64_t>{1, 0});
  CHECK(batch.fields.at(1).images.at(1).pixels == mirrored);
  const Array depth = parse_array(batch.fields.at(2).texts.at(1)).value_or(Array());
  CHECK((depth.shape == std::vector<std::size_t>{2, 3} && depth.data == "\3\2\1\6\5\4"));
}

TEST_CASE("an array that is cut short or damaged anywhere is never read past its end") {
  const std::string whole = fortran_array();
  for (std::size_t i = 0; i < whole.size(); ++i) {
    CHECK(!parse_array(whole.substr(0, i)));
    for (const char byte : {'\0', '9', ')', '\xff'}) {
      std::string damaged = whole;
      damaged[i] = byte;
      const Array array = parse_array(damaged).value_or(Array{.data = damaged});
      CHECK(array.data.data() + array.data.size() <= damaged.data() + damaged.size());
    }
  }
}

}  // namespace lumi_pack::test
