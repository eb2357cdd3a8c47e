#include "io/bytes/thin_string.hpp"

#include "support/catch.hpp"

namespace lumi_pack::test {

TEST_CASE("a thin string of any length keeps its bytes when it is copied and moved") {
  std::string text;
  for (int length = 0; length < 600; text += static_cast<char>(length++ * 255)) {
    io::ThinString first(text);
    const io::ThinString copy = first;
    io::ThinString moved("something else");
    moved = std::move(first);
    CHECK((copy.view() == text && moved.view() == text && copy.empty() == text.empty()));
  }
}

}  // namespace lumi_pack::test
