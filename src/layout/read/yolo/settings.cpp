#include "layout/read/yolo/settings.hpp"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "image/grid.hpp"
#include "io/messages/text.hpp"
#include "layout/common/classes.hpp"
#include "layout/common/values.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::size_t max_split_paths = 10'000;

// YAML's syntax takes only plain spaces. Editors indent with tabs, and web pages with no-break spaces.
std::string with_plain_spaces(std::string_view text) {
  std::string out;
  bool in_indent = true;
  for (; !text.empty(); text.remove_prefix(1)) {
    char letter = text.front();
    if (text.starts_with(no_break_space)) {
      text.remove_prefix(no_break_space.size() - 1);
      letter = ' ';
    }
    in_indent = letter == '\n' || (in_indent && (letter == ' ' || letter == '\t'));
    in_indent&& letter == '\t' ? out.append("  ") : out.append(1, letter);
  }
  return out;
}

// Reads only the keys that it knows, one level deep, so `download` is never looked at and aliases cannot
// nest.
class YamlReader {
 public:
  explicit YamlReader(const TextFile& file) : file_(file) {
    YAML::Node document;
    try {
      document = YAML::Load(with_plain_spaces(file.text()));
    } catch (const YAML::Exception& error) {
      file.fail(error.mark.line + 1, "is not valid YAML: " + error.msg);
    }
    if (!document.IsMap()) return;
    for (const auto& item : document) {
      if (!item.first.IsScalar() || item.first.Scalar().size() > 20 || item.second.IsNull()) continue;
      keys_[io::lower(item.first.Scalar())].reset(item.second);
    }
  }

  std::optional<YoloSettings> read() {
    const bool has_train = has("train") && !keys_["train"].IsMap();
    if (!(has("names") && !has("backbone")) && !(has_train && (has("nc") || has("val")))) return std::nullopt;
    YoloSettings settings{file_.name()};
    if (has("path")) settings.base = io::with_forward_slashes(text(keys_["path"]));
    for (const char* key : {"train", "validation", "valid", "val", "test", "minival"}) {
      if (!has(key)) continue;
      if (std::vector<std::string> found = paths(keys_[key]); !found.empty())
        settings.splits[split_name(key)] = found;
    }
    if (has("nc")) settings.class_count = whole(keys_["nc"], "nc", 1, max_classes);
    if (has("names")) settings.schema.classes = names(keys_["names"]);
    const int channels = has("channels") ? whole(keys_["channels"], "channels", 1, image::max_bands) : 3;
    if (channels == 1) settings.schema.fields[0].mode = Mode::grey;
    if (channels != 1 && channels != 3) settings.schema.fields[0].pixels.bands = channels;
    if (has("kpt_shape")) read_keypoints(settings.objects);
    if (!has("kpt_shape") && has("flip_idx") && keys_["flip_idx"].size() > 0)
      fail(keys_["flip_idx"], "has flip_idx, so its keypoints need kpt_shape too, such as [17, 3]");
    return settings;
  }

 private:
  [[nodiscard]] bool has(const std::string& key) const { return keys_.contains(key); }

  [[noreturn]] void fail(const YAML::Node& node, std::string cause) const {
    file_.fail(node.Mark().line + 1, std::move(cause));
  }

  const std::string& text(const YAML::Node& node) {
    if (!node.IsScalar()) fail(node, "expected one name, path or number; put it in quotes if it is one");
    text_bytes_ += node.Scalar().size();
    if (text_bytes_ > max_settings_bytes) {
      fail(node, "its aliases stand for more than the limit of " + io::size_text(max_settings_bytes));
    }
    return node.Scalar();
  }

  int whole(const YAML::Node& node, std::string_view what, int least, int most) {
    const std::optional<int> value = whole_number(trimmed(text(node)));
    if (value && *value >= least && *value <= most) return *value;
    fail(node, fmt::format("expected a whole number from {} to {} for {}, found {}", least, most, what,
                           excerpt(node.Scalar())));
  }

  std::vector<std::string> paths(const YAML::Node& node) {
    std::vector<std::string> found;
    const auto add = [&](const YAML::Node& item) {
      if (const std::string_view path = trimmed(text(item)); !path.empty())
        found.push_back(io::with_forward_slashes(path));
    };
    if (node.size() > max_split_paths)
      fail(node, "is past the limit of " + io::count_text(max_split_paths, "path"));
    node.IsSequence() ? (void)std::for_each(node.begin(), node.end(), add) : add(node);
    return found;
  }

  std::vector<std::string> names(const YAML::Node& node) {
    if (node.IsScalar()) {
      fail(node, "expected names as a list such as [cat, dog], or as lines such as \"0: cat\", found " +
                     excerpt(node.Scalar()));
    }
    std::vector<std::string> found(node.size());
    std::vector<bool> given(found.size());
    int place = 0;
    for (const auto& item : node) {
      const int label =
          node.IsMap() ? whole(item.first, "a key of names", 0, static_cast<int>(found.size()) - 1) : place++;
      if (given[label]) fail(item.first, fmt::format("names has the key {} twice", label));
      given[label] = true;
      const YAML::Node& name = node.IsMap() ? item.second : static_cast<const YAML::Node&>(item);
      if (name.IsNull()) fail(node, fmt::format("names gives class {} no name", label));
      found[label] = text(name);
    }
    return found;
  }

  void read_keypoints(ObjectsFormat& format) {
    const YAML::Node shape = keys_["kpt_shape"];
    if (!shape.IsSequence() || shape.size() != 2)
      fail(shape, "expected kpt_shape as two numbers, such as [17, 3]");
    const int count = format.keypoint_count = whole(shape[0], "the keypoints in kpt_shape", 1, max_keypoints);
    format.keypoint_dims = whole(shape[1], "the numbers for each keypoint in kpt_shape", 2, 3);
    if (!has("flip_idx")) return;
    const YAML::Node flips = keys_["flip_idx"];
    if (!flips.IsSequence() || (flips.size() != 0 && flips.size() != count)) {
      fail(flips,
           fmt::format("expected flip_idx as a list with one number for each of the {} keypoints", count));
    }
    for (const YAML::Node& item : flips) format.flip_idx.push_back(whole(item, "flip_idx", 0, count - 1));
  }

  const TextFile& file_;
  std::map<std::string, YAML::Node> keys_;
  std::uint64_t text_bytes_ = 0;
};

std::optional<YoloSettings> parse_darknet(const TextFile& file) {
  YoloSettings settings{file.name()};
  for (const Line& line : file.lines()) {
    const std::size_t equals = line.text.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string key = io::lower(trimmed(line.text.substr(0, equals)));
    const std::string_view value =
        unquoted(line.text.substr(equals + 1, line.text.find(" #", equals) - equals - 1));
    if (value.empty()) continue;
    if (is_split_name(key)) settings.splits[split_name(key)] = {io::with_forward_slashes(value)};
    if (key == "names") settings.names_file = io::with_forward_slashes(value);
    if (key != "classes") continue;
    settings.class_count = whole_number(value).value_or(0);
    if (settings.class_count < 1 || settings.class_count > max_classes) {
      file.fail(line.number,
                fmt::format("expected from 1 to {} classes, found {}", max_classes, excerpt(value)));
    }
  }
  if (settings.names_file.empty() && settings.class_count == 0) return std::nullopt;
  return settings;
}

}  // namespace

bool has_settings_ending(std::string_view path) {
  const std::string ending = extension(path);
  return ending == "yaml" || ending == "yml" || ending == "data";
}

bool is_yolo_settings(const std::filesystem::path& source) {
  std::error_code ignored;
  return has_settings_ending(source.native()) && std::filesystem::is_regular_file(source, ignored);
}

std::optional<YoloSettings> parse_settings(const TextFile& file) {
  return extension(file.name()) == "data" ? parse_darknet(file) : YamlReader(file).read();
}

YoloSettings load_settings(const std::filesystem::path& path) {
  std::optional<YoloSettings> settings = parse_settings(TextFile(path, max_settings_bytes));
  if (!settings)
    throw DataError(path.string() + ": describes no YOLO dataset, as it has neither names nor train and val");
  return std::move(*settings);
}

}  // namespace lumi_pack::layout
