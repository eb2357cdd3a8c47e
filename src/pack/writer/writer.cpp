#include "lumi_pack/writer.hpp"

#include "io/local/paths.hpp"
#include "io/remote/locate.hpp"
#include "layout/common/text_file.hpp"
#include "pack/options.hpp"
#include "pack/packer.hpp"
#include "pack/progress/retried_work.hpp"
#include "pack/writer/collector.hpp"

namespace lumi_pack {
namespace {

// Everything that would stop the pack is tried now, before the samples are used up.
WriterOptions checked_for_writing(const std::filesystem::path& dest, WriterOptions options) {
  PackOptions& pack = options.pack;
  io::require_local(dest, "writing");
  const bool reads_a_source = pack.layout != "auto" || !pack.labels.empty() || !pack.match.empty() ||
                              !pack.splits.empty() || !pack.separator.empty() || !pack.name_encoding.empty();
  if (reads_a_source || pack.task || pack.dry_run)
    throw UsageError("write takes no task, no dry run, and no option that says how a source is read");
  (void)packing::settle(pack, dest);
  if (packing::is_one_file(dest)) {
    packing::require_vacant_file(dest, pack.overwrite);
  } else {
    packing::Destination(dest, pack.overwrite).require_vacant();
  }
  if (options.classes.empty() && !pack.classes.empty())
    options.classes = layout::read_names(layout::TextFile(pack.classes, layout::max_table_bytes));
  return options;
}

// One on the file system of `dest`, which need not exist.
std::filesystem::path spool_folder(const std::filesystem::path& dest) {
  const std::filesystem::path folder = io::is_folder(dest) ? dest : io::resolved(dest).parent_path();
  io::make_folder(folder);
  const archive::TemporaryFile trial(folder);
  return std::filesystem::absolute(folder);
}

}  // namespace

class Writer::Impl {
 public:
  std::filesystem::path dest;
  WriterOptions options;
  std::shared_ptr<packing::Spool> spool = std::make_shared<packing::Spool>(spool_folder(dest));
  packing::Collector collector{options, spool};
};

Writer::Writer(const std::filesystem::path& dest, WriterOptions options)
    : impl_(new Impl{std::filesystem::absolute(dest), checked_for_writing(dest, std::move(options))}) {}
Writer::Writer(Writer&&) noexcept = default;
Writer& Writer::operator=(Writer&&) noexcept = default;
Writer::~Writer() = default;

// The Writer has no Impl while one works, so an exception leaves none that is half changed.
std::unique_ptr<Writer::Impl> Writer::take() {
  if (!impl_) throw UsageError("this Writer has finished or failed");
  return std::move(impl_);
}

void Writer::add(const std::string& split, const Values& sample) {
  std::unique_ptr<Impl> impl = take();
  impl->collector.add(split, sample);
  impl_ = std::move(impl);
}

PackResult Writer::finish(const ProgressHandler& progress) {
  const std::unique_ptr<Impl> impl = take();
  PackOptions& options = impl->options.pack;
  return packing::with_retries_and_progress(
      options.retry_seconds, progress ? progress : ProgressHandler(options.progress),
      [&](const ProgressHandler& relay) {
        options.progress = relay;
        return packing::Packer(impl->dest, impl->dest, options)
            .write(impl->collector.finish(),
                   [&](const archive::Entry& entry) { impl->spool->release(entry); });
      });
}

}  // namespace lumi_pack
