// Text, JSON and any other bytes are handed over as they are stored.
#include "io/messages/text.hpp"

#include "sample/kind.hpp"

namespace lumi_pack::sample {
namespace {

class TextKind final : public Kind {
 public:
  void make_room(Column& column, std::size_t count) const override { column.texts.resize(count); }
  void read(Column& column, std::size_t place, const image::Source& value,
            const Reading& /*reading*/) const override {
    const bool is_null = value.bytes.empty() && column.field.type == FieldType::json;
    column.texts[place] = is_null ? "null" : io::as_text(value.bytes);
  }

  [[nodiscard]] std::string text(const Column& column, const lumi_pack::Schema& /*schema*/) const override {
    return column.field.type == FieldType::bytes ? io::size_text(column.texts[0].size()) : column.texts[0];
  }
};

}  // namespace

const Kind& text_kind() {
  static const TextKind kind;
  return kind;
}

}  // namespace lumi_pack::sample
