#include <algorithm>
#include <cstdio>
#include <memory>
// libjpeg's headers need FILE, and come in this order.
#include <jpeglib.h>
// NOLINTNEXTLINE(llvm-include-order)
#include <jerror.h>

#include "core/fail.h"
#include "media/image.h"

namespace taper::cli {
namespace {

// Each scan of a progressive file is a pass over all of it, and may take a few bytes.
constexpr int kMaxScans = 200;

[[noreturn]] void fail_in_jpeg(j_common_ptr decoder) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  decoder->err->format_message(decoder, message.data());
  fail("this JPEG cannot be read: {}", message.data());
}

// libjpeg goes on with grey where data is missing. Its other warnings are about what cameras commonly write.
void note_jpeg_warning(j_common_ptr decoder, int level) {
  const int code = decoder->err->msg_code;
  const bool lacks_scans =
      code == JWRN_JPEG_EOF && reinterpret_cast<j_decompress_ptr>(decoder)->progressive_mode != 0;
  if (level < 0 &&
      (lacks_scans || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC))
    fail_in_jpeg(decoder);
}

void limit_scans(j_common_ptr decoder) {
  if (reinterpret_cast<j_decompress_ptr>(decoder)->input_scan_number > kMaxScans)
    fail("this JPEG has over {} scans, which is the limit", kMaxScans);
}

std::string exif_of(const jpeg_decompress_struct& decoder) {
  for (jpeg_saved_marker_ptr marker = decoder.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view block(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (block.starts_with("Exif")) return std::string(block);
  }
  return {};
}

}  // namespace

Image decode_jpeg(Bytes file) {
  jpeg_error_mgr errors{};
  jpeg_progress_mgr progress{};
  jpeg_decompress_struct decoder{};
  decoder.err = jpeg_std_error(&errors);
  errors.error_exit = fail_in_jpeg;
  errors.emit_message = note_jpeg_warning;
  jpeg_create_decompress(&decoder);
  const std::unique_ptr<jpeg_decompress_struct, decltype(&jpeg_destroy_decompress)> owner(
      &decoder, jpeg_destroy_decompress);
  progress.progress_monitor = limit_scans;
  decoder.progress = &progress;
  jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  jpeg_save_markers(&decoder, JPEG_APP0 + 1, UINT16_MAX);
  jpeg_read_header(&decoder, TRUE);
  const std::string exif = exif_of(decoder);
  const bool is_inks = decoder.out_color_space == JCS_CMYK;
  if (!is_inks && decoder.num_components != 1) decoder.out_color_space = JCS_RGB;
  Image image(decoder.image_height, decoder.image_width, decoder.num_components == 1 ? 1 : 3);
  jpeg_start_decompress(&decoder);
  std::vector<JSAMPLE> line(image.width * decoder.output_components);
  for (int64_t y = 0; y < image.height; ++y) {
    JSAMPROW row = line.data();
    jpeg_read_scanlines(&decoder, &row, 1);
    if (!is_inks) std::ranges::copy(line, image.at(y, 0));
    // A file holds what each ink leaves of the light.
    for (int64_t at = 0; is_inks && at < 3 * image.width; ++at)
      image.at(y, 0)[at] = (line[at / 3 * 4 + at % 3] * line[at / 3 * 4 + 3] + 127) / 255;
  }
  return upright(std::move(image), bytes_of(exif));
}

}  // namespace taper::cli
