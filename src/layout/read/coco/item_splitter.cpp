#include "layout/read/coco/item_splitter.hpp"

#include <array>

#include "lumi_pack/error.hpp"

namespace lumi_pack::layout {
namespace {

constexpr int max_depth = 32;
constexpr std::size_t max_item_bytes = 256 << 20;
constexpr std::size_t max_key_bytes = 32;

constexpr std::array<bool, 256> is_mark = [] {
  std::array<bool, 256> marks{};
  for (const unsigned char letter : std::string_view("\"[]{}")) marks[letter] = true;
  return marks;
}();

}  // namespace

void ItemSplitter::keep(std::string_view part) {
  if (item_.size() + part.size() > max_item_bytes) throw DataError("has an entry past the limit of 256 MiB");
  item_ += part;
}

void ItemSplitter::add(std::string_view piece) {
  std::size_t start = 0;
  for (std::size_t i = 0; i < piece.size(); ++i) {
    if (in_string_) {
      in_string_ = escaped_ || piece[i] != '"';
      escaped_ = !escaped_ && piece[i] == '\\';
      if (in_string_ && depth_ == 1 && key_.size() < max_key_bytes) key_ += piece[i];
      continue;
    }
    while (i < piece.size() && !is_mark[static_cast<unsigned char>(piece[i])]) ++i;
    if (i == piece.size()) break;
    const char mark = piece[i];
    if (mark == '"') {
      in_string_ = true;
      if (depth_ == 1) key_.clear();
      if (depth_ == 2) others_.insert(key_);
    } else if (mark == '{' || mark == '[') {
      if (depth_ == 0) is_object_ = ++documents_ == 1 && mark == '{';
      if (depth_ == 1) in_list_ = is_object_ && mark == '[';
      if (depth_ == 1 && in_list_) lists_.insert(key_);
      if (depth_ == 2 && in_list_ && mark == '{') {
        in_item_ = true;
        start = i;
      } else if (depth_ == 2) {
        others_.insert(key_);
      }
      if (++depth_ > max_depth) throw DataError("is nested past the limit of 32 levels");
    } else if (--depth_ < 0) {
      throw DataError("is not valid JSON, as it closes a bracket that is not open");
    } else if (depth_ == 2 && in_item_) {
      keep(piece.substr(start, i + 1 - start));
      handler_(key_, item_);
      item_.clear();
      in_item_ = false;
    }
  }
  if (in_item_) keep(piece.substr(start));
}

bool ItemSplitter::finish() const {
  if (depth_ != 0 || in_string_) throw DataError("is cut short");
  return is_object_ && documents_ == 1;
}

}  // namespace lumi_pack::layout
