#pragma once

#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "layout/annotated.hpp"
#include "layout/propose/folders.hpp"

namespace lumi_pack::layout {

/// One way to read a source.
struct Trial {
  std::string layout;
  Finding finding;
  Catalog reading;  ///< Without tree and listing.
};

/// Reads one listed source in any number of ways, and leaves its catalog as it is until one is adopted.
class Trials {
 public:
  Trials(const Request& request, Catalog& catalog);

  /// As options that name a layout, patterns or labels say. Throws a Question where they leave a choice.
  [[nodiscard]] Trial as_told(const LayoutOptions& options);
  /// Nothing if the source has no file of that kind.
  [[nodiscard]] std::optional<Trial> as_annotated(const AnnotatedLayout& layout,
                                                  const LayoutOptions& options);
  [[nodiscard]] Trial as_described(const Match& match, const LayoutOptions& options);

  /// The reading as class folders, which is made once. It is in `clues().folders`.
  struct Folders {
    ClassFolders described;
    Finding finding;
    std::exception_ptr error;
  };
  const Folders& folders();

  [[nodiscard]] Clues& clues() { return clues_; }
  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  void adopt(Catalog& reading);

 private:
  template <class Read>
  Trial on_trial(std::string_view layout, const LayoutOptions& options, Clues& clues, Read read);
  Trial as_folders(const LayoutOptions& options, ClassFolders& described);
  Trial as_masks(const LayoutOptions& options, const std::string& named);
  Trial as_any_annotated(const LayoutOptions& options, Clues& clues);
  Trial as_described_and_annotated(const LayoutOptions& options);

  const Request& request_;
  Catalog& catalog_;
  Clues clues_;
  std::optional<Folders> folders_;
};

/// Of several annotations, the one that labels most. `rival` is set to another that is about as good.
[[nodiscard]] Trial& best_annotated(std::vector<Trial>& trials, const Trial*& rival);

/// The options with this layout, or with these patterns.
[[nodiscard]] LayoutOptions with_layout(LayoutOptions options, std::string_view layout);
[[nodiscard]] LayoutOptions with_match(LayoutOptions options, Match match);

/// Throws a UsageError that gives the doubt, and a whole command for each proposal that can be read, with
/// what it would pack. `notes` say why other readings failed.
[[noreturn]] void offer(const std::string& doubt, std::vector<LayoutOptions> proposals,
                        std::vector<std::string> notes, Trials& trials);

}  // namespace lumi_pack::layout
