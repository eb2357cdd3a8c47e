#include "io/messages/text.hpp"

#include <vector>

#include "lumi_pack/error.hpp"
#include "lumi_pack/log.hpp"
#include "support/catch.hpp"

namespace lumi_pack::test {

TEST_CASE("no name reaches a terminal as control codes") {
  CHECK(printable("k\xc3\xa4si 1.jpg") == "k\xc3\xa4si 1.jpg");
  CHECK(printable("\x1b[2J\n\xc2\x9b\xe4.jpg") == R"(\x1b[2J\x0a\xc2\x9b\xe4.jpg)");
  CHECK(std::string(DataError("a\rb").what()) == R"(a\x0db)");
}

TEST_CASE("a mistyped choice gets a suggestion, and a wild one does not") {
  const std::vector<std::string> splits{"train", "val"};
  CHECK(contains(io::unknown_choice("split", "trian", splits), "did you mean \"train\"?"));
  CHECK(io::unknown_choice("split", "holdout", splits) ==
        "unknown split \"holdout\"; the choices are train, val");
}

TEST_CASE("counts and sizes read as people write them") {
  CHECK(io::count_text(1'281'067, "image") == "1,281,067 images");
  CHECK(io::count_text(2, "class") == "2 classes");
  CHECK(io::size_text(3 << 19) == "1.5 MiB");
}

}  // namespace lumi_pack::test
