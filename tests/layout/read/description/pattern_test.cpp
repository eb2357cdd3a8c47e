#include "layout/read/description/pattern.hpp"

#include <fnmatch.h>

#include <random>

#include "layout/source.hpp"

namespace lumi_pack::test {
namespace {

// The values with "|" between them, or "no".
std::string captured(const std::string& pattern, const std::string& path) {
  Strings values;
  if (!layout::Pattern(pattern).match(path, values)) return "no";
  std::string all;
  for (const std::string& value : values) all += (all.empty() ? "" : "|") + value;
  return all;
}

std::string drawn_from(std::string_view letters, std::size_t most, std::mt19937& random) {
  std::string text(1 + random() % most, ' ');
  for (char& letter : text) letter = letters[random() % letters.size()];
  return text;
}

}  // namespace

TEST_CASE("a name takes the shortest text within one part of a path") {
  CHECK(captured("{split}/{label}.*.jpg", "train/cat.1.2.jpg") == "train|cat");
  CHECK(captured("*_{label}.jpg", "a_b_cat.jpg") == "cat");
  CHECK(captured("{label}_{0-9}.jpg", "great_dane_12.jpg") == "great_dane");
  CHECK(captured("{a}{b}", "\u00e4\u00f6x") == "\u00e4|\u00f6x");
  CHECK(captured("{label}.jpg", "a/b.jpg") == "no");
  CHECK(captured("{label}.jpg", ".jpg") == "no");
}

TEST_CASE("a repeated name has the same text, and a repeated label joins its parts") {
  CHECK(captured("{id}/{id}_{band}.tif", "a_b/a_b_B01.tif") == "a_b|B01");
  CHECK(captured("{id}/{id}.tif", "a/b.tif") == "no");
  CHECK(captured("{label}/{label}/*", "a/alley/1.jpg") == "a/alley");
}

TEST_CASE("two stars match any folders, and an ending matches in any letter case") {
  CHECK(captured("**/{label}/*.jpg", "cat/1.JPG") == "cat");
  CHECK(captured("**/{label}/*.{png,jpg}", "x/y/cat/1.Jpg") == "cat");
  CHECK(captured("./{label}/**", "cat/x/y/1.png") == "cat");
  CHECK(captured("Cat/*.jpg", "cat/1.jpg") == "no");
  CHECK(captured("y\u00f6/{id}", "yo\u0308/1") == "1");
}

TEST_CASE("stars match what they match in a shell") {
  std::mt19937 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const std::string pattern = 'a' + drawn_from("ab*/", 6, random) + 'b';
    const std::string path = 'a' + drawn_from("ab/", 7, random) + 'b';
    if (contains(pattern, "**")) continue;
    const bool in_shell = ::fnmatch(pattern.c_str(), path.c_str(), FNM_PATHNAME) == 0;
    if (in_shell != captured(pattern, path).empty()) FAIL(pattern << " on " << path);
  }
}

TEST_CASE("a literal pattern matches its own text, and the values of names spell the path") {
  std::mt19937 random(2);
  for (int i = 0; i < 5000; ++i) {
    const std::string text = drawn_from("a{}*\\=,:?", 8, random);
    if (!captured(layout::literal_pattern(text), text).empty()) FAIL(text);
    if (captured(layout::literal_pattern(text), text + 'a') != "no") FAIL(text);
    const std::string path = drawn_from("ab_", 9, random);
    const std::size_t cut = path.find('_', 1);
    const bool fits = cut != std::string::npos && cut + 1 < path.size();
    if (captured("{a}_{b}", path) != (fits ? path.substr(0, cut) + '|' + path.substr(cut + 1) : "no"))
      FAIL(path);
  }
}

TEST_CASE("a pattern that is malformed or past a limit is refused with the cause") {
  std::string stars;
  for (int i = 0; i < 30; ++i) stars += "*a";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"{label", "without a }"},    {"a}", "without a {"},
      {"{}", "needs a name"},       {"{1st}", "needs a name"},
      {"{a{b}}", "within braces"},  {"/data/*.jpg", "within the source"},
      {"cat/", "must name files"},  {std::string(5000, 'a'), "4096 bytes"},
      {stars + stars, "64 pieces"}, {stars + "b*", "too many ways"}};
  for (const auto& [pattern, cause] : cases)
    CHECK(contains(message_of<UsageError>([&] { return captured(pattern, std::string(200, 'a')); }), cause));
}

}  // namespace lumi_pack::test
