#include "lumi_pack/info.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "dataset/stored/stored_pack.hpp"
#include "io/messages/text.hpp"
#include "io/remote/locate.hpp"
#include "lumi_pack/log.hpp"
#include "sample/kind.hpp"

namespace lumi_pack {
namespace {

constexpr std::size_t classes_shown = 8;

std::string classes_line(const Schema& schema) {
  std::string line = io::count_text(schema.classes.size(), "class");
  for (std::size_t i = 0; i < std::min(schema.classes.size(), classes_shown); ++i) {
    line += (i == 0 ? ": " : ", ") + printable(schema.classes[i]);
  }
  return schema.classes.size() > classes_shown ? line + ", ..." : line;
}

std::string labels_lines(const Schema& schema) {
  std::string text = classes_line(schema) + '\n';
  if (schema.mode == Mode::stored)
    text += "The pictures have " + sample::pixels_text(schema.mode, schema.pixels) + ".\n";
  if (schema.masks) text += "The labels are masks.\n";
  if (!schema.label_field.empty()) text += "The label is the field " + printable(schema.label_field) + ".\n";
  for (const Field& field : schema.fields) {
    text += &field == schema.fields.data() ? io::count_text(schema.fields.size(), "field") + ": " : ", ";
    const std::string pixels =
        field.type == FieldType::picture ? ", " + sample::pixels_text(field.mode, field.pixels) : "";
    text += fmt::format("{} ({}{})", printable(field.name), sample::type_text(field), pixels);
  }
  return schema.fields.empty() ? text : text + '\n';
}

std::string splits_table(const Info& info) {
  std::size_t name_width = 5;
  for (const SplitInfo& split : info.splits) name_width = std::max(name_width, printable(split.name).size());
  std::vector<std::string> lines{fmt::format("{:{}}", "split", name_width)};
  for (const SplitInfo& split : info.splits)
    lines.push_back(fmt::format("{:{}}", printable(split.name), name_width));

  const auto column = [&](const char* title, std::uint64_t SplitInfo::* field, bool always) {
    if (!always && std::ranges::none_of(info.splits, field)) return;
    lines[0] += fmt::format("{:>12}", title);
    for (std::size_t i = 0; i < info.splits.size(); ++i) {
      const std::uint64_t value = info.splits[i].*field;
      lines[i + 1] +=
          fmt::format("{:>12}", field == &SplitInfo::bytes ? io::size_text(value) : io::count_text(value));
    }
  };
  const bool detection = info.schema.detection;
  column("images", &SplitInfo::samples, true);
  column("objects", &SplitInfo::objects, detection);
  column(detection ? "backgrounds" : "unlabelled", &SplitInfo::unlabelled, detection);
  column("unusable", &SplitInfo::unusable, false);
  column("size", &SplitInfo::bytes, true);
  column("shards", &SplitInfo::shards, !info.format.empty());

  std::string table;
  for (const std::string& line : lines) table += line + '\n';
  return table;
}

}  // namespace

Info info(const std::filesystem::path& path) {
  return dataset::to_info(dataset::read_manifest(io::locate(path)));
}

std::string to_text(const Info& info) {
  std::string text = splits_table(info) + labels_lines(info.schema);
  if (info.format.empty()) return text;  // A dry run has no shards.
  text += fmt::format("{} of {} shards, from the {} layout", io::size_text(info.bytes),
                      printable(info.format), printable(info.schema.layout));
  if (info.other_files > 0) text += ", with " + io::count_text(info.other_files, "other file");
  text += '\n';
  if (!info.originals) text += "The pictures were encoded anew: the originals are not kept in this pack.\n";
  if (info.unstored_files > 0) {
    text +=
        fmt::format("The pack lacks {} of its source that could not be read: do not delete the source yet.\n",
                    io::count_text(info.unstored_files, "file"));
  }
  return text;
}

const char* version() { return LUMI_PACK_VERSION; }

}  // namespace lumi_pack
