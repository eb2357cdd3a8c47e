#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

namespace lumi_pack::layout {

/// Takes the text of a JSON object piece by piece, and hands out the objects in its lists one at a time. It
/// follows only quotes and brackets, and leaves their syntax to whoever parses them. It throws DataError with
/// the bare cause.
class ItemSplitter {
 public:
  /// Gets the key of a list, and the text of one object in it, which it may change.
  using Handler = std::function<void(std::string_view key, std::string& item)>;

  explicit ItemSplitter(Handler handler) : handler_(std::move(handler)) {}

  void add(std::string_view piece);
  /// Returns whether the text was one object. Throws if it is cut short.
  [[nodiscard]] bool finish() const;

  /// These two are the keys whose values were lists of objects, and those with another list or an object.
  [[nodiscard]] const std::set<std::string>& lists() const { return lists_; }
  [[nodiscard]] const std::set<std::string>& others() const { return others_; }

 private:
  void keep(std::string_view part);

  Handler handler_;
  std::set<std::string> lists_;
  std::set<std::string> others_;
  std::string key_;
  std::string item_;
  int depth_ = 0;
  int documents_ = 0;
  bool is_object_ = true;
  bool in_list_ = false;
  bool in_item_ = false;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace lumi_pack::layout
