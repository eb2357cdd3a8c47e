#include "archive/parquet.hpp"

#include <fmt/format.h>

#include "archive/python_helper.hpp"
#include "io/messages/text.hpp"

namespace lumi_pack::archive {

bool is_parquet(std::string_view name) {
  constexpr std::string_view ending = ".parquet";
  return name.size() > ending.size() && io::lower(name.substr(name.size() - ending.size())) == ending;
}

void parquet_as_tar(const Region& file, const io::Sink& sink) {
  PythonHelper(file).run("parquet-tar", file, sink);
}

void parquet_as_rows(const std::string& name, const std::function<void(const io::Sink&)>& stream,
                     const io::Sink& sink) {
  const auto copy = std::make_shared<const TemporaryFile>("");
  std::uint64_t size = 0;
  stream([&](io::ByteSpan piece) {
    copy->write(size, piece);
    size += piece.size();
  });
  const Region file(copy, 0, size, name);
  PythonHelper(file).run("parquet-rows", file, sink);
}

void refuse_parquet_without_pictures(std::string_view name) {
  throw DataError(fmt::format(
      "{}: holds no picture, at most the paths of some; pack a folder that has both it and those pictures",
      name));
}

}  // namespace lumi_pack::archive
