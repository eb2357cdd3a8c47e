#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "lumi_pack/fields.hpp"
#include "lumi_pack/pack.hpp"

namespace lumi_pack {

/// The content of a file, which is stored as it is: a `picture`, `npy`, `json` or `bytes`.
struct Encoded {
  FieldType type = FieldType::bytes;
  std::string content;
};

/// Objects whose classes have names, in place of `Objects::labels`.
struct NamedObjects {
  Objects objects;
  std::vector<std::string> classes;
};

/// What one sample has for one field. An Image becomes a PNG.
using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string, std::vector<bool>,
                           std::vector<std::int64_t>, std::vector<float>, std::vector<double>, Image, Encoded,
                           Objects, NamedObjects>;
using Values = std::vector<std::pair<std::string, Value>>;

struct WriterOptions {
  PackOptions pack;                  ///< Those that say how to read a source are refused.
  std::vector<std::string> classes;  ///< Their names, by number. It takes the place of `pack.classes`.
  /// The types of fields that would get another: `picture` or `mask` for a picture, `text` for a label that
  /// is a string, and for numbers the narrowest type, which also keeps a label from being a class.
  std::map<std::string, FieldType> kinds;
  /// Says that the tasks have the samples that they had in an earlier run, so those that finished then are
  /// kept. A lone Writer always begins anew.
  bool resume = false;
};

/// Packs samples that are no files. A value's type decides its field's. The label is "label", or the field
/// that `label_field` names: an integer or string there is a class, and a picture is a mask. So is a picture
/// named "mask" or "*_mask". Every sample needs the first one's "image", or else its first picture or array.
/// docs/reference/labels.md has all rules.
///
/// Samples wait in files without a name, and are packed in pieces of about two million, so memory does not
/// grow with their number. With `pack.task`, each task adds its own samples, and the ids go by task. Use it
/// from one thread at a time.
class Writer {
 public:
  /// Throws UsageError for a bad option, if `dest` holds a pack that may not be overwritten, or if it holds
  /// finished tasks of an earlier run and `resume` is not set.
  explicit Writer(const std::filesystem::path& dest, WriterOptions options = {});
  Writer(Writer&&) noexcept;
  Writer& operator=(Writer&&) noexcept;
  ~Writer();

  /// Adds the next sample of a split. Throws UsageError, which names the sample, if it or a picture of the
  /// last thousand cannot be stored. After any exception the Writer only throws. Returns false if `resume`
  /// keeps this task, which it does only if that began with the same sample; then only `finish` is left.
  /// `progress` takes the place of the options'.
  bool add(const std::string& split, const Values& sample, const ProgressHandler& progress = {});
  /// Whether the next `add` will first pack a piece, which takes long.
  [[nodiscard]] bool is_full() const;

  /// Writes the pack as `pack` does, and blocks until done. It does not wait for other tasks.
  PackResult finish(const ProgressHandler& progress = {});

 private:
  class Impl;
  [[nodiscard]] std::unique_ptr<Impl> take();

  std::unique_ptr<Impl> impl_;
};

}  // namespace lumi_pack
