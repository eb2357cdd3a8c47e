#include "load/state.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "lumi_pack/error.hpp"
#include "lumi_pack/log.hpp"

namespace lumi_pack::load {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t max_state_bytes = 1 << 20;

Json to_json(const Identity& identity) {
  return {{"order_version", order_version},
          {"split", printable(identity.split)},
          {"dataset", fmt::format("{:016x}", identity.dataset)},
          {"samples", identity.samples},
          {"subset", identity.subset ? Json(fmt::format("{:016x}", identity.subset)) : Json()},
          {"seed", identity.seed},
          {"shuffle", identity.shuffle}};
}

void require_same(const Json& saved, const Json& ours, const char* key, std::string_view reason) {
  if (saved.at(key) == ours[key]) return;
  throw UsageError(
      fmt::format("cannot resume: the loader state is from {} (its {} is {}, and this loader's is {})",
                  reason, key, saved[key].dump(), ours[key].dump()));
}

std::uint64_t number_in(const Json& json, std::uint64_t least, std::uint64_t most) {
  if (!json.is_number_unsigned() || json < least || json > most) {
    throw UsageError(
        fmt::format("cannot resume: the loader state has {} where a count belongs", json.dump()));
  }
  return json;
}

}  // namespace

std::string save_state(const Identity& identity, const Position& position) {
  Json json = to_json(identity);
  json["epoch"] = position.epoch;
  json["window_bytes"] = position.window_bytes;
  json["consumed"] = Json::array();
  for (const Leg& leg : position.legs) json["consumed"].push_back({leg.world_size, leg.consumed});
  json["ended"] = position.ended;
  return json.dump();
}

std::string shuffle_in_state(std::string_view json) try {
  return json.size() <= max_state_bytes ? Json::parse(json).at("shuffle").get<std::string>() : "";
} catch (const Json::exception&) {
  return "";
}

Position restore_state(const Identity& identity, std::string_view json) try {
  const Json saved = json.size() <= max_state_bytes ? Json::parse(json) : Json();
  const Json ours = to_json(identity);
  require_same(saved, ours, "order_version", "a newer lumi-pack");
  require_same(saved, ours, "split", "another split");
  require_same(saved, ours, "dataset", "another dataset, or one packed with another seed");
  require_same(saved, ours, "samples", "another subset");
  require_same(saved, ours, "subset", "another subset");
  require_same(saved, ours, "seed", "another seed");
  require_same(saved, ours, "shuffle", "another kind of order");
  Position position{number_in(saved.at("epoch"), 0, UINT64_MAX),
                    number_in(saved.at("window_bytes"), 1, INT64_MAX)};
  for (const Json& leg : saved.at("consumed")) {
    position.legs.push_back(
        {static_cast<int>(number_in(leg.at(0), 1, INT32_MAX)), number_in(leg.at(1), 0, UINT32_MAX)});
  }
  position.ended = saved.at("ended");
  return position;
} catch (const Json::exception&) {
  throw UsageError("cannot resume: this is not what a loader's state_dict returned");
}

}  // namespace lumi_pack::load
