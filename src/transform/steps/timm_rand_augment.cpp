#include <fmt/format.h>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <sstream>

#include "transform/operations/colour.hpp"
#include "transform/operations/warp.hpp"
#include "transform/patch.hpp"
#include "transform/steps/list.hpp"

namespace lumi_pack::transform {
namespace {

/// What one of timm's operations works with. A `level` of 1 is a magnitude of 10.
struct Turn {
  Script& script;
  io::Random& random;
  double level;
  Sampling sampling;

  [[nodiscard]] double either_way(double limit) const { return either_sign(level * limit, random); }
  [[nodiscard]] int bits() const { return static_cast<int>(level * 4); }
  [[nodiscard]] int threshold() const { return std::min(static_cast<int>(level * 256), 256); }
};

using TimmEdit = void (*)(const Turn&);

template <void (*Adjust)(Script&, double)>
void enhance(const Turn& turn) {
  Adjust(turn.script, turn.level * 1.8 + 0.1);
}

// The further from no change, the higher the level.
template <void (*Adjust)(Script&, double)>
void enhance_increasing(const Turn& turn) {
  Adjust(turn.script, std::max(1 + turn.either_way(0.9), 0.1));
}

void keep_bits(const Turn& turn, int bits) { posterize(turn.script, std::clamp(bits, 0, 8)); }

const std::map<std::string_view, TimmEdit>& edits() {
  static const std::map<std::string_view, TimmEdit> by_name{
      {"AutoContrast", [](const Turn& t) { autocontrast(t.script); }},
      {"Equalize", [](const Turn& t) { equalize(t.script); }},
      {"Invert", [](const Turn& t) { invert(t.script); }},
      {"Rotate", [](const Turn& t) { rotate(t.script, t.either_way(30), t.sampling); }},
      {"ShearX", [](const Turn& t) { warp(t.script, sheared(t.either_way(0.3), 0), t.sampling); }},
      {"ShearY", [](const Turn& t) { warp(t.script, sheared(0, t.either_way(0.3)), t.sampling); }},
      {"TranslateXRel",
       [](const Turn& t) {
         warp(t.script, shifted(t.either_way(0.45) * t.script.shape.width, 0), t.sampling);
       }},
      {"TranslateYRel",
       [](const Turn& t) {
         warp(t.script, shifted(0, t.either_way(0.45) * t.script.shape.height), t.sampling);
       }},
      {"Posterize", [](const Turn& t) { keep_bits(t, t.bits()); }},
      {"PosterizeIncreasing", [](const Turn& t) { keep_bits(t, 4 - t.bits()); }},
      {"PosterizeOriginal", [](const Turn& t) { keep_bits(t, 4 + t.bits()); }},
      {"Solarize", [](const Turn& t) { solarize(t.script, t.threshold()); }},
      {"SolarizeIncreasing", [](const Turn& t) { solarize(t.script, 256 - t.threshold()); }},
      {"SolarizeAdd",
       [](const Turn& t) { solarize_add(t.script, std::min(static_cast<int>(t.level * 110), 128)); }},
      {"Color", enhance<adjust_saturation>},
      {"ColorIncreasing", enhance_increasing<adjust_saturation>},
      {"Contrast", enhance<adjust_contrast>},
      {"ContrastIncreasing", enhance_increasing<adjust_contrast>},
      {"Brightness", enhance<adjust_brightness>},
      {"BrightnessIncreasing", enhance_increasing<adjust_brightness>},
      {"Sharpness", enhance<adjust_sharpness>},
      {"SharpnessIncreasing", enhance_increasing<adjust_sharpness>},
      {"Desaturate",
       [](const Turn& t) { adjust_saturation(t.script, 1 - std::min(0.5 + 0.5 * t.level, 1.0)); }},
      {"GaussianBlur", [](const Turn& t) { pillow_blur(t.script, std::min(0.1 + 1.9 * t.level, 2.0)); }},
      {"GaussianBlurRand",
       [](const Turn& t) { pillow_blur(t.script, t.random.uniform(0.1, 2 * std::min(t.level, 1.0))); }},
  };
  return by_name;
}

std::vector<std::string> usual_names(bool increasing) {
  std::vector<std::string> names{"AutoContrast", "Equalize", "Invert",        "Rotate",       "SolarizeAdd",
                                 "ShearX",       "ShearY",   "TranslateXRel", "TranslateYRel"};
  for (const std::string name : {"Posterize", "Solarize", "Color", "Contrast", "Brightness", "Sharpness"})
    names.push_back(increasing ? name + "Increasing" : name);
  return names;
}

/// The numbers in a text such as "rand-m9-mstd0.5-inc1".
struct Config {
  explicit Config(const std::string& text) {
    const std::map<std::string_view, double*> numbers{{"m", &magnitude}, {"n", &layers},  {"p", &p},
                                                      {"mstd", &spread}, {"mmax", &most}, {"inc", &inc}};
    std::istringstream parts(text);
    std::string part;
    understood = std::getline(parts, part, '-') && part == "rand";
    while (understood && std::getline(parts, part, '-')) {
      const std::size_t digit = std::min(part.find_first_of("0123456789"), part.size());
      const auto found = numbers.find(std::string_view(part).substr(0, digit));
      const char* end = part.data() + part.size();
      understood = found != numbers.end() && digit < part.size() &&
                   std::from_chars(part.data() + digit, end, *found->second).ptr == end;
    }
  }

  double magnitude = 10;
  double layers = 2;
  double p = 0.5;
  double spread = 0;  ///< Above 100, the magnitude is uniform from 0.
  double most = 10;
  double inc = -1;  ///< timm takes even "inc0" for yes.
  bool understood;
};

class TimmRandAugmentStep final : public DefinedInPlace<TimmRandAugment> {
 public:
  using DefinedInPlace::DefinedInPlace;

  [[nodiscard]] Traits traits() const override {
    return {"TimmRandAugment", true, Effect::moves, Takes::pixels};
  }

  void check(Checker& checker) const override {
    checker.require(
        config_.understood,
        fmt::format("config must be like rand-m9-n2-p0.5-mstd0.5-mmax10-inc1, not {}", step.config));
    checker.between("m", config_.magnitude, 0, 100);
    checker.between("mmax", config_.most, 1, 100);
    checker.between("n", config_.layers, 0, 100);
    checker.require(config_.layers == std::floor(config_.layers), "n must be a whole number");
    checker.between("p", config_.p, 0, 1);
    checker.sampling(step.interpolation, step.fill);
    for (const std::string& name : names_)
      checker.require(edits().contains(name), fmt::format("there is no operation {}", name));
  }

  void draw(Script& script, io::Random& random) const override {
    for (int layer = 0; layer < config_.layers; ++layer) {
      const TimmEdit edit = edits().at(names_[random.below(names_.size())]);
      if (random.uniform() >= config_.p) continue;
      const double magnitude = config_.spread > 100
                                   ? random.uniform(0, config_.magnitude)
                                   : config_.magnitude + config_.spread * draw_normal(random);
      edit({script,
            random,
            std::clamp(magnitude, 0.0, config_.most) / 10,
            {settled(step.interpolation, random), step.fill}});
    }
  }

 private:
  const Config config_{step.config};
  const std::vector<std::string> names_ =
      step.operations.empty() ? usual_names(config_.inc >= 0) : step.operations;
};

}  // namespace

DefinitionPtr define(const TimmRandAugment& step) { return std::make_shared<TimmRandAugmentStep>(step); }

}  // namespace lumi_pack::transform
