#include "layout/read/imagenet/tables.hpp"

#include <fmt/format.h>
#include <matio.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "io/local/system.hpp"
#include "layout/common/text_file.hpp"
#include "layout/layouts.hpp"

namespace lumi_pack::layout {
namespace {

constexpr std::string_view ground_truth_name = "ILSVRC2012_validation_ground_truth.txt";

void add_label(std::string_view picture, std::string_view wnid, const TextFile& file, const Line& line,
               ImageNetTables& tables) {
  const std::string& known = tables.wnids.emplace(picture, wnid).first->second;
  if (tables.labelled_by.empty()) tables.labelled_by = file.name();
  if (known == wnid) return;
  file.fail(line.number, fmt::format("gives {} the class {}, but {} gives it {}", picture, wnid,
                                     tables.labelled_by, known));
}

// Rows that hold a picture's name and its wnid among numbers. So neither the separator, the quotes nor the
// order of the columns matters, and what stands above the first wnid is a header.
void read_solution(const TextFile& file, ImageNetTables& tables) {
  bool begun = false;
  for (const Line& line : file.lines()) {
    std::string spaced(line.text);
    std::ranges::replace_if(
        spaced, [](char letter) { return std::string_view(",;|\"'").find(letter) != std::string::npos; },
        ' ');
    std::ranges::replace(spaced, '\\', '/');
    const std::vector<std::string_view> cells = words(spaced);
    if (cells.empty() || line.text.starts_with('#')) continue;
    const auto wnid = std::ranges::find_if(cells, is_wnid);
    const auto name =
        std::ranges::find_if(cells, [](std::string_view cell) { return !is_wnid(cell) && !number(cell); });
    if (wnid != cells.end() && name != cells.end()) {
      add_label(stem(*name), *wnid, file, line, tables);
      begun = true;
    } else if (begun) {
      file.fail(line.number,
                "expected a picture's name and a class such as n01440764, found " + excerpt(line.text));
    }
  }
  if (!begun)
    throw DataError(file.name() + ": has no row with a picture's name and a class such as n01440764");
}

void read_words(const TextFile& file, ImageNetTables& tables) {
  for (const Line& line : file.lines()) {
    if (const auto [wnid, rest] = first_cell(line.text); is_wnid(wnid)) tables.words.emplace(wnid, rest);
  }
}

// The elements of a field of `synsets`, which are whole numbers or characters. Empty if it has another type.
std::vector<std::uint32_t> field_values(matvar_t* synsets, const char* name, std::size_t index) {
  const matvar_t* field = Mat_VarGetStructFieldByName(synsets, name, index);
  if (field == nullptr || field->data == nullptr || field->isComplex != 0) return {};
  std::vector<std::uint32_t> values;
  const auto copy = [&]<class T>(T) {
    for (const T value : std::span(static_cast<const T*>(field->data), field->nbytes / sizeof(T))) {
      const double real = value;
      values.push_back(real >= 0 && real <= UINT32_MAX ? static_cast<std::uint32_t>(real) : 0);
    }
  };
  const bool plain = field->class_type >= MAT_C_DOUBLE || field->class_type == MAT_C_CHAR;
  const matio_types type = plain && field->class_type <= MAT_C_UINT64 ? field->data_type : MAT_T_UNKNOWN;
  if (type == MAT_T_UINT8 || type == MAT_T_UTF8) copy(std::uint8_t());
  if (type == MAT_T_UINT16 || type == MAT_T_UTF16) copy(std::uint16_t());
  if (type == MAT_T_DOUBLE) copy(double());
  return values;
}

// Returns the wnid of each of the devkit's ids.
std::map<std::uint32_t, std::string> read_meta(const Catalog& catalog, std::uint32_t index,
                                               ImageNetTables& tables) {
  const archive::Entry& entry = catalog.listing.entries[index];
  const io::Bytes bytes = catalog.tree->read(entry, max_table_bytes);
  const auto refuse = [&] { return DataError(entry.name + ": is damaged, or is not the devkit's meta.mat"); };
  // Later versions are HDF5 files, which matio would open outside this program's HDF5 lock.
  if (bytes.size() < 128 || io::as_text(bytes).substr(124, 4) != std::string_view("\0\1IM", 4))
    throw refuse();

  // matio opens only paths, and the devkit is usually inside an archive.
  const auto close = [](FILE* file) { std::fclose(file); };
  const std::unique_ptr<FILE, decltype(close)> copy(::fdopen(::memfd_create("meta.mat", MFD_CLOEXEC), "w"));
  if (!copy || std::fwrite(bytes.data(), bytes.size(), 1, copy.get()) != 1 || std::fflush(copy.get()) != 0) {
    io::fail(entry.name.view(), "copy to memory", errno);
  }
  const std::string path = fmt::format("/proc/self/fd/{}", ::fileno(copy.get()));
  const std::unique_ptr<mat_t, int (*)(mat_t*)> mat(Mat_Open(path.c_str(), MAT_ACC_RDONLY), Mat_Close);
  const std::unique_ptr<matvar_t, void (*)(matvar_t*)> synsets(
      mat ? Mat_VarRead(mat.get(), "synsets") : nullptr, Mat_VarFree);
  if (!synsets || synsets->class_type != MAT_C_STRUCT || synsets->rank != 2) throw refuse();

  std::map<std::uint32_t, std::string> wnids;
  for (std::size_t i = 0; i < synsets->dims[0] * synsets->dims[1]; ++i) {
    const auto text = [&](const char* name) {
      const std::vector<std::uint32_t> letters = field_values(synsets.get(), name, i);
      return std::string(letters.begin(), letters.end());
    };
    const std::vector<std::uint32_t> id = field_values(synsets.get(), "ILSVRC2012_ID", i);
    const std::string wnid = text("WNID");
    if (id.size() != 1 || !is_wnid(wnid)) throw refuse();
    wnids.emplace(id[0], wnid);
    tables.words.emplace(wnid, text("words"));
  }
  return wnids;
}

void read_devkit(const Catalog& catalog, std::uint32_t entry, ImageNetTables& tables) {
  const TextFile file(catalog, entry, max_table_bytes);
  const auto meta = FolderView(catalog.listing, std::string(folder_prefix(file.name()))).file("meta.mat");
  if (!meta)
    throw DataError(file.name() + ": needs the devkit's meta.mat beside it, which says what its ids mean");
  const std::map<std::uint32_t, std::string> wnids = read_meta(catalog, *meta, tables);
  int picture = 0;
  for (const Line& line : file.lines()) {
    const auto wnid = wnids.find(whole_number(line.text).value_or(0));
    if (wnid == wnids.end())
      file.fail(line.number, "expected an id from meta.mat, found " + excerpt(line.text));
    add_label(fmt::format("ILSVRC2012_val_{:08}", ++picture), wnid->second, file, line, tables);
  }
}

}  // namespace

bool is_imagenet_table(std::string_view path) {
  const std::string_view name = file_name(path);
  // The devkit of the task on dogs has files of the same names.
  if (name == ground_truth_name) return path.find("devkit_t3") == std::string_view::npos;
  return name == "LOC_val_solution.csv" || name == "val_annotations.txt";
}

ImageNetTables read_imagenet_tables(const Catalog& catalog) {
  ImageNetTables tables;
  for (std::uint32_t entry = 0; entry < catalog.listing.entries.size(); ++entry) {
    const io::ThinString& path = catalog.listing.entries[entry].name;
    const std::string_view name = file_name(path);
    if (name == "words.txt" || name == "LOC_synset_mapping.txt")
      read_words({catalog, entry, max_table_bytes}, tables);
    if (!is_imagenet_table(path)) continue;
    name == ground_truth_name ? read_devkit(catalog, entry, tables)
                              : read_solution({catalog, entry, max_table_bytes}, tables);
  }
  return tables;
}

}  // namespace lumi_pack::layout
