#include "pack/repair/inventory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "dataset/format/make_indexes.hpp"
#include "dataset/join/parts.hpp"
#include "io/messages/naming.hpp"
#include "io/remote/locate.hpp"
#include "io/threads/parallel.hpp"

namespace lumi_pack::packing {
namespace {

Problem problem_with(const std::string& name, const Error& error) {
  return {name, io::cause_of(error, name)};
}

void add_all(dataset::FileTable& files, const dataset::FileTable& more) {
  for (std::size_t i = 0; i < more.size(); ++i) files.add_from(more, i);
}

// A piece's shard does not know its number in the pack.
void add_shard(dataset::FileTable& files, const dataset::FileTable& more, std::uint32_t number) {
  for (std::size_t i = 0; i < more.size(); ++i) {
    dataset::Record record = more[i];
    record.shard = number;
    files.add(more.name(i), record);
  }
}

// Gives the shards of the pieces of `header`'s pack their numbers in it, and returns how many they should be.
std::uint32_t number_pieces(const dataset::Header& header, std::vector<dataset::ShardContents>& found,
                            std::vector<Problem>& problems) {
  std::map<std::pair<int, std::uint32_t>, std::vector<dataset::Description*>> pieces;
  for (auto& [shard, description, table] : found) {
    const std::optional<dataset::Piece>& piece = description.header.piece;
    if (piece && has_plan(header, description.header.plan))
      pieces[{piece->task, piece->number}].push_back(&description);
  }
  std::uint32_t count = 0;
  int tasks = 0;
  std::pair<int, std::uint32_t> due;
  const auto expect = [&](std::pair<int, std::uint32_t> next) {
    if (next != due)
      problems.push_back({fmt::format("piece {} of task {}", due.second, due.first), "is missing"});
  };
  for (const auto& [place, descriptions] : pieces) {
    const dataset::Header& first = descriptions[0]->header;
    expect(place);
    due = first.piece.value().is_last ? std::pair(place.first + 1, 0U)
                                      : std::pair(place.first, place.second + 1);
    tasks = first.piece.value().tasks;
    for (dataset::Description* description : descriptions)
      description->number =
          description->header.piece == first.piece ? description->number + count : UINT32_MAX;
    count += first.shard_count;
    if (count > dataset::max_shards) throw DataError(descriptions[0]->name + ": claims too many shards");
  }
  expect({tasks, 0});
  return count;
}

void fill_from_survey(Inventory& inventory, const io::Location& folder) {
  const Survey found = survey(folder, true);
  dataset::Manifest manifest{found.header};
  for (const dataset::ShardContents& contents : found.shards) {
    add_shard(inventory.files, contents.table.files, manifest.shards.size());
    manifest.shards.push_back(contents.shard);
  }
  std::ranges::copy(found.problems, std::back_inserter(inventory.problems));
  inventory.pack = std::make_shared<dataset::StoredPack>(folder, std::move(manifest));
}

void fill_from_indexes(Inventory& inventory) {
  const dataset::StoredPack& pack = *inventory.pack;
  const dataset::Manifest& manifest = pack.manifest();
  for (const dataset::Part& part : manifest.indexes.parts()) {
    try {
      add_all(inventory.files, pack.read_table(part));
    } catch (const Error& error) {
      inventory.problems.push_back(
          problem_with(pack.root().is_folder() ? part.name : manifest.shards[0].name, error));
    }
  }
  if (inventory.problems.empty()) return;
  for (std::uint32_t shard = 0; shard < manifest.shards.size(); ++shard) {
    try {
      pack.diagnose(shard);
      add_shard(inventory.files, dataset::read_contents(*pack.shard_file(shard)).table.files, shard);
    } catch (const Error& error) {
      inventory.problems.push_back(problem_with(manifest.shards[shard].name, error));
    }
  }
}

// A file can be in several tables. Empty files may share an offset, so names must tell them apart.
void group_by_shard(Inventory& inventory) {
  const dataset::FileTable& files = inventory.files;
  inventory.files_by_shard.resize(inventory.pack->manifest().shards.size());
  for (const std::uint32_t file : files.stored_order()) {
    const dataset::Record record = files[file];
    std::vector<std::uint32_t>& group = inventory.files_by_shard.at(record.shard);
    bool seen = false;
    for (auto last = group.rbegin(); !seen && last != group.rend() && files[*last].offset == record.offset;
         ++last) {
      seen = files.name(*last) == files.name(file);
    }
    if (seen) continue;
    group.push_back(file);
    ++inventory.file_count;
    inventory.file_bytes += record.size;
  }
}

}  // namespace

Survey survey(const io::Location& folder, bool keeps_tables) {
  const std::vector<std::string> names = dataset::shard_names_in(folder);
  std::vector<dataset::ShardContents> found(names.size());
  std::vector<Problem> problems(names.size());
  io::parallel_for(names.size(), io::usable_cores(), [&](std::size_t i) {
    try {
      found[i] = dataset::read_contents(*(folder / names[i]).open());
      if (found[i].description.header.shard_count > dataset::max_shards)
        throw DataError("claims too many shards");
      if (!keeps_tables) found[i].table = {};
    } catch (const Error& error) {
      found[i] = {};
      problems[i] = problem_with(names[i], error);
    }
  });
  std::map<std::uint64_t, std::size_t> votes;
  for (const auto& contents : found) votes[contents.description.header.plan] += !contents.shard.name.empty();
  // A shard of an appended part also has the votes of the parts before it.
  const auto winner = std::ranges::max_element(found, {}, [&](const dataset::ShardContents& item) {
    std::size_t count = votes[item.description.header.plan];
    for (const dataset::EarlierPart& part : item.description.header.earlier_parts) count += votes[part.plan];
    return count;
  });
  if (winner == found.end() || winner->shard.name.empty()) {
    throw DataError(fmt::format("{}: holds no shard that can be read{}", folder.path().string(),
                                names.empty() ? "" : "; " + problems[0].file + ": " + problems[0].cause));
  }

  Survey result{.header = winner->description.header};
  const std::uint32_t in_pieces = number_pieces(result.header, found, result.problems);
  if (result.header.piece) result.header.shard_count = in_pieces;
  result.shards.resize(result.header.shard_count);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const dataset::Description& description = found[i].description;
    if (!problems[i].file.empty()) {
      result.problems.push_back(problems[i]);
    } else if (!has_plan(result.header, description.header.plan) ||
               description.number >= result.shards.size()) {
      result.problems.push_back({names[i], "is a shard of another pack"});
    } else if (description.name != names[i]) {
      result.problems.push_back({names[i], "was packed as " + description.name});
    } else {
      result.shards[description.number] = std::move(found[i]);
    }
  }
  for (std::size_t number = 0; number < result.shards.size(); ++number) {
    if (!result.shards[number].shard.name.empty()) continue;
    const std::string before = number == 0 ? "" : result.shards[number - 1].shard.name;
    result.problems.push_back({fmt::format("shard {} of {}", number + 1, result.shards.size()),
                               before.empty() ? "is missing" : "is missing, after " + before});
  }
  return result;
}

Inventory take_inventory(const std::filesystem::path& path) {
  const io::Location root = io::locate(path, io::Reading::in_order);
  Inventory inventory;
  try {
    inventory.pack = std::make_shared<dataset::StoredPack>(root);
  } catch (const Error& error) {
    if (!root.is_folder() || dataset::shard_names_in(root).empty()) throw;
    const std::string name(dataset::manifest_name);
    inventory.problems.push_back({name, (root / name).present() ? io::cause_of(error, name) : "is missing"});
    inventory.problems.back().cause += "; `lumi-pack index` rebuilds it";
  }
  inventory.pack ? fill_from_indexes(inventory) : fill_from_survey(inventory, root);
  group_by_shard(inventory);
  return inventory;
}

}  // namespace lumi_pack::packing
