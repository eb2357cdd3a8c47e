#include "image/jpeg/libjpeg.hpp"

namespace lumi_pack::image {
namespace {

using namespace std::string_view_literals;

/// False if the file has several pictures.
bool rewrite(io::ByteSpan file, libjpeg::Decompressor& in, libjpeg::Compressor& out) {
  out.err = &in.errors;
  if (setjmp(in.errors.escape) != 0)
    in.errors.raise(reinterpret_cast<j_common_ptr>(&in), "cannot be rewritten");
  in.open(file);
  jpeg_save_markers(&in, JPEG_COM, 0xffff);
  for (int application = 0; application < 16; ++application)
    jpeg_save_markers(&in, JPEG_APP0 + application, 0xffff);
  jpeg_read_header(&in, TRUE);
  jvirt_barray_ptr* coefficients = jpeg_read_coefficients(&in);

  jpeg_create_compress(&out);
  jpeg_copy_critical_parameters(&in, &out);
  out.optimize_coding = TRUE;
  out.write_JFIF_header = out.write_Adobe_marker = FALSE;  // The file's own are copied.
  jpeg_mem_dest(&out, &out.bytes, &out.size);
  jpeg_write_coefficients(&out, coefficients);
  for (const jpeg_marker_struct* segment = in.marker_list; segment != nullptr; segment = segment->next) {
    if (io::as_text({segment->data, segment->data_length}).starts_with("MPF\0"sv)) return false;
    jpeg_write_marker(&out, segment->marker, segment->data, segment->data_length);
  }
  jpeg_finish_compress(&out);
  return true;
}

}  // namespace

io::Bytes rewrite_as_baseline(const Jpeg& jpeg) {
  libjpeg::Decompressor in;
  libjpeg::Compressor out;
  if (!rewrite(jpeg.file, in, out)) return {};
  io::Bytes file(out.bytes, out.bytes + out.size);
  file.insert(file.end(), in.src->next_input_byte, in.src->next_input_byte + in.src->bytes_in_buffer);
  return file;
}

}  // namespace lumi_pack::image
