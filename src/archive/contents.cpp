#include "archive/contents.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "archive/limits.hpp"
#include "archive/names.hpp"

namespace lumi_pack::archive {
namespace {

constexpr int max_link_hops = 40;  // As in Linux.

// Without the parts that say nothing, as in "./a//b/".
std::vector<std::string_view> parts_of(std::string_view name) {
  std::vector<std::string_view> parts;
  while (!name.empty()) {
    const std::string_view part = name.substr(0, name.find('/'));
    if (!part.empty() && part != ".") parts.push_back(part);
    name.remove_prefix(std::min(name.size(), part.size() + 1));
  }
  return parts;
}

// Null for a name that is safe to give a file.
const char* fault_of(std::string_view name, const std::vector<std::string_view>& parts) {
  if (name.starts_with('/')) return "is an absolute path";
  if (std::ranges::count(parts, "..") != 0) return "has \"..\" in its name";
  if (parts.empty() || name.find('\0') != std::string_view::npos) return "has no usable name";
  if (name.size() > max_name_bytes || parts.size() > max_name_parts ||
      std::ranges::any_of(parts, [](std::string_view part) { return part.size() > max_part_bytes; })) {
    return "has a name that is too long or too deep";
  }
  return nullptr;
}

std::string joined(const std::string& folder, std::string_view name) {
  return folder.empty() ? std::string(name) : fmt::format("{}/{}", folder, name);
}

}  // namespace

Contents::Contents(std::string label, std::uint64_t stored_bytes, Tick tick)
    : label_(std::move(label)), allowance_bytes_(expansion_limit(stored_bytes)), tick_(std::move(tick)) {}

void Contents::charge(std::uint64_t bytes) {
  if (bytes > allowance_bytes_) refuse_expansion(label_);
  allowance_bytes_ -= bytes;
}

void Contents::add(std::string_view name, Kind kind, std::uint64_t size, std::string text) {
  if (tick_ && added_++ % 1024 == 0) tick_(added_);
  charge(entry_overhead_bytes + name.size() + text.size());
  const std::vector<std::string_view> parts = parts_of(name);
  if (parts.empty() && kind == Kind::folder) return;
  if (const char* fault = fault_of(name, parts)) {
    refused_.push_back({std::string(name.substr(0, max_name_bytes)), fault});
    return;
  }
  Node* node = &root_;
  bool fresh = false;
  for (const std::string_view part : parts) {
    if (fresh) charge(entry_overhead_bytes);
    const auto placed = node->children.try_emplace(std::string(part));
    placed.first->second.parent = node;
    node = &placed.first->second;
    fresh = placed.second;
    nodes_ += fresh;
    const bool is_folder = kind == Kind::folder || part.data() != parts.back().data();
    if (is_folder && node->kind != Kind::folder) node->overlaid = true;
    if (is_folder) node->kind = Kind::folder;
  }
  if (kind == Kind::folder) return;
  if (!fresh && node->kind == Kind::folder) {
    node->overlaid = true;
    return;
  }
  node->repeated = !fresh;
  node->kind = kind;
  node->size = size;
  node->text = std::move(text);
}

void Contents::add_file(std::string_view name, std::uint64_t size, const Address& address) {
  add(name, Kind::file, size, fmt::format("{}", fmt::join(address, ",")));
}

void Contents::add_folder(std::string_view name) { add(name, Kind::folder, 0, {}); }

void Contents::add_symbolic_link(std::string_view name, std::string_view target) {
  add(name, Kind::link, 0, std::string(target));
}

void Contents::add_hard_link(std::string_view name, std::string_view target) {
  const std::vector<std::string_view> parts = parts_of(target);
  // GNU tar writes this for a file that it was given twice.
  if (parts == parts_of(name)) return;
  const Node* node = fault_of(target, parts) == nullptr ? &root_ : nullptr;
  for (auto part = parts.begin(); node != nullptr && part != parts.end(); ++part) {
    const auto found = node->children.find(*part);
    node = found == node->children.end() ? nullptr : &found->second;
  }
  if (node == nullptr || node->kind == Kind::folder) return add_unusable(name, "is a link to nothing");
  add(name, node->kind, node->size, node->text);
}

void Contents::add_unusable(std::string_view name, std::string_view cause) {
  add(name, Kind::unusable, 0, std::string(cause));
}

// Lists the nodes, following links.
class Contents::Walk {
 public:
  Walk(Contents& contents, const std::string& address_prefix, std::int64_t mtime_ns)
      : contents_(contents), address_prefix_(address_prefix), mtime_ns_(mtime_ns) {}

  Listing listing;

  void visit(Node& named, const std::string& name, std::size_t depth) {
    if (++visits_ > contents_.nodes_ * max_link_expansion + 10'000) {
      throw DataError(fmt::format("{}: its links repeat its entries past the limit of {} times",
                                  contents_.label_, max_link_expansion));
    }
    if (named.overlaid) {
      report(name, "is both a file and a folder; the folder is used");
    } else if (named.repeated) {
      report(name, "occurs more than once; the last is used");
    }
    if (name.size() > max_name_bytes || depth > max_name_parts) {
      return report(name, "has a name that is too long or too deep");
    }
    int hops = 0;
    Node* node = follow(named, name, hops);
    if (node == nullptr) return;
    if (node->kind == Kind::unusable) return report(name, node->text);
    if (node->kind == Kind::folder) return visit_folder(*node, name, depth);
    contents_.charge(node->size);
    listing.entries.push_back({name, node->size, mtime_ns_, address_prefix_ + node->text});
  }

  void report(const std::string& name, std::string cause) {
    listing.problems.push_back({name, std::move(cause)});
  }

 private:
  void visit_folder(Node& folder, const std::string& name, std::size_t depth) {
    if (folder.being_listed) return report(name, "is a link that loops back to a folder above it");
    folder.being_listed = true;
    std::size_t hidden = 0;
    for (auto& [part, child] : folder.children) {
      if (is_hidden(part)) {
        ++hidden;
        listing.hidden_names.push_back(joined(name, part));
        listing.is_shard |= depth == 0 && part == ".lumi-pack";
      } else {
        visit(child, joined(name, part), depth + 1);
      }
    }
    folder.being_listed = false;
    listing.hidden += hidden;
    visits_ += hidden;
    if (hidden == folder.children.size() && !name.empty()) listing.empty_folders.push_back(name);
  }

  // What a node stands for. Null, with a problem reported for `name`, if that is nothing in the archive.
  Node* follow(Node& start, const std::string& name, int& hops) {
    if (start.kind != Kind::link) return &start;
    const auto give_up = [&](const char* cause) -> Node* {
      report(name, cause);
      return nullptr;
    };
    if (++hops > max_link_hops) return give_up("is a link that loops");
    Node* node = start.text.starts_with('/') ? nullptr : start.parent;
    for (const std::string_view part : parts_of(start.text)) {
      if (node == nullptr) break;
      if (part == "..") {
        node = node->parent;
        continue;
      }
      const auto found = node->children.find(part);
      if (found == node->children.end()) return give_up("is a link to nothing");
      node = follow(found->second, name, hops);
      if (node == nullptr) return nullptr;
    }
    return node != nullptr ? node : give_up("is a link that leads outside the archive");
  }

  Contents& contents_;
  const std::string& address_prefix_;
  std::int64_t mtime_ns_;
  std::uint64_t visits_ = 0;
};

Listing Contents::listing(const std::string& folder, const std::string& address_prefix,
                          std::int64_t mtime_ns) {
  Walk walk(*this, address_prefix, mtime_ns);
  walk.visit(root_, folder, 0);
  for (Problem& problem : refused_) walk.report(joined(folder, problem.file), std::move(problem.cause));
  sort_listing(walk.listing);
  return std::move(walk.listing);
}

}  // namespace lumi_pack::archive
