#include "load/state.hpp"

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "io/bytes/random.hpp"
#include "lumi_pack/error.hpp"
#include "lumi_pack/log.hpp"

namespace lumi_pack::load {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t max_state_bytes = 1 << 20;
constexpr std::uint64_t most_consumed = std::uint64_t{1} << 48;

Json to_json(const Identity& identity) {
  Json json{{"order_version", identity.order_version},
            {"split", printable(identity.split)},
            {"dataset", fmt::format("{:016x}", identity.dataset)},
            {"samples", identity.samples},
            {"subset", identity.subset ? Json(fmt::format("{:016x}", identity.subset)) : Json()},
            {"seed", identity.seed},
            {"shuffle", identity.shuffle}};
  if (!identity.weights.empty()) json["weights"] = identity.weights;
  if (identity.samples_per_epoch > 0) json["samples_per_epoch"] = identity.samples_per_epoch;
  if (identity.repeats > 1) json["repeats"] = identity.repeats;
  if (identity.buckets != 0) json["buckets"] = fmt::format("{:016x}", identity.buckets);
  return json;
}

void require_same(const Json& saved, const Json& ours, const char* key, std::string_view reason) {
  const Json theirs = saved.value(key, Json());
  const Json own = ours.value(key, Json());
  if (theirs == own) return;
  throw UsageError(
      fmt::format("cannot resume: the loader state is from {} (its {} is {}, and this loader's is {})",
                  reason, key, theirs.dump(), own.dump()));
}

std::uint64_t number_in(const Json& json, std::uint64_t least, std::uint64_t most) {
  if (!json.is_number_unsigned() || json < least || json > most) {
    throw UsageError(
        fmt::format("cannot resume: the loader state has {} where a count belongs", json.dump()));
  }
  return json;
}

}  // namespace

std::uint64_t Position::round() const { return cycle == 0 ? epoch : io::Random{epoch, cycle}.next(); }

std::span<const Leg> Position::earlier_legs(const Leg& now) const {
  const bool in_own_leg = !legs.empty() && now.continues(legs.back());
  return std::span(legs).first(legs.size() - in_own_leg);
}

std::uint64_t Position::consumed(const Leg& now) const {
  return earlier_legs(now).size() < legs.size() ? legs.back().consumed : 0;
}

void Position::reach(const Leg& leg) {
  legs.resize(earlier_legs(leg).size());
  legs.push_back(leg);
}

std::string save_state(const Identity& identity, const Position& position) {
  Json json = to_json(identity);
  json["epoch"] = position.epoch;
  json["window_bytes"] = position.window_bytes;
  json["consumed"] = Json::array();
  for (const Leg& leg : position.legs) {
    json["consumed"].push_back({leg.world_size, leg.consumed});
    if (leg.batch_size > 0) json["consumed"].back().push_back(leg.batch_size);
  }
  json["ended"] = position.ended;
  if (position.cycle > 0) json["cycle"] = position.cycle;
  if (position.epoch_was_set) json["epoch_was_set"] = true;
  return json.dump();
}

Identity peek_at_state(std::string_view json) try {
  const Json saved = json.size() <= max_state_bytes ? Json::parse(json) : Json();
  Identity identity{.shuffle = saved.at("shuffle")};
  identity.order_version = saved.at("order_version");
  const std::string dataset = saved.at("dataset");
  std::from_chars(dataset.data(), dataset.data() + dataset.size(), identity.dataset, 16);
  return identity;
} catch (const Json::exception&) {
  return {.order_version = 0};
}

Position restore_state(const Identity& identity, std::string_view json) try {
  const Json saved = json.size() <= max_state_bytes ? Json::parse(json) : Json();
  const Json ours = to_json(identity);
  const std::uint64_t version = number_in(saved.at("order_version"), 1, UINT64_MAX);
  if (version > paged_order_version) require_same(saved, ours, "order_version", "a newer lumi-pack");
  require_same(saved, ours, "split", "another split");
  require_same(saved, ours, "dataset", "another dataset, or one packed with another seed");
  require_same(saved, ours, "samples", "another subset");
  require_same(saved, ours, "subset", "another subset");
  require_same(saved, ours, "seed", "another seed");
  require_same(saved, ours, "weights", "other weights");
  require_same(saved, ours, "samples_per_epoch", "epochs of another length");
  require_same(saved, ours, "repeats", "another number of repeats");
  require_same(saved, ours, "buckets", "other buckets");
  require_same(saved, ours, "shuffle", "another kind of order");
  Position position{number_in(saved.at("epoch"), 0, UINT64_MAX),
                    number_in(saved.at("window_bytes"), 1, INT64_MAX)};
  for (const Json& leg : saved.at("consumed")) {
    position.legs.push_back(
        {static_cast<int>(number_in(leg.at(0), 1, INT32_MAX)), number_in(leg.at(1), 0, most_consumed)});
    if (identity.buckets != 0) position.legs.back().batch_size = number_in(leg.at(2), 1, INT32_MAX);
  }
  position.ended = saved.at("ended");
  if (saved.contains("cycle")) position.cycle = number_in(saved["cycle"], 0, UINT64_MAX);
  position.epoch_was_set = saved.value("epoch_was_set", false);
  position.may_have_been_set = version < 3;
  return position;
} catch (const Json::exception&) {
  throw UsageError("cannot resume: this is not what a loader's state_dict returned");
}

}  // namespace lumi_pack::load
