// Brings a sample and its partners to a mosaic. A damaged partner is reported when its own turn comes, so
// here the sample's own picture takes its place.
#include "load/batch_maker.hpp"

namespace lumi_pack::load {

void BatchMaker::run_with_partners(const image::Source& source, std::span<const Partner> partners,
                                   std::span<transform::Pipeline::View> views) const {
  std::vector<transform::LabelledSource> samples{{source, *views.front().objects}};
  std::vector<io::Bytes> read(partners.size());
  for (std::size_t i = 0; i < partners.size(); ++i) {
    try {
      const Partner& partner = partners[i];
      if (!partner.run) read[i] = split_->read_run(partner.id);
      const image::Source theirs = split_->source(partner.id, partner.run.value_or(read[i]));
      samples.push_back({theirs, split_->objects(partner.id, theirs.shape, label_offset_)});
    } catch (const Error&) {
      samples.push_back(samples.front());
    }
  }
  const auto run = [&] {
    samples.resize(samples_, samples.front());
    std::vector attempt(views.begin(), views.end());
    for (transform::Pipeline::View& view : attempt) view.samples = samples;
    transform::Pipeline::run(source, attempt);
  };
  try {
    run();
  } catch (const DataError&) {
    // Some damage shows only in decoding. If it is the sample's own, it shows again.
    samples.resize(1);
    run();
  }
}

}  // namespace lumi_pack::load
