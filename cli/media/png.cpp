#include <png.h>

#include <algorithm>

#include "core/fail.h"
#include "media/image.h"

namespace taper::cli {
namespace {

struct PngReader {
  explicit PngReader(Bytes file) : rest(file) {
    if (info == nullptr) throw std::bad_alloc();
    png_set_read_fn(png, this, [](png_structp own, png_bytep to, size_t count) {
      Bytes& left = static_cast<PngReader*>(png_get_io_ptr(own))->rest;
      if (count > left.size()) png_error(own, "it is truncated");
      std::ranges::copy(left.first(count), reinterpret_cast<std::byte*>(to));
      left = left.subspan(count);
    });
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  // It may follow the pixels, after which damage does no harm.
  std::string exif() const {
    try {
      png_read_end(png, info);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
    png_uint_32 size = 0;
    png_bytep block = nullptr;
    if (png_get_eXIf_1(png, info, &size, &block) == 0) return {};
    return std::string("Exif\0\0", 6).append(reinterpret_cast<const char*>(block), size);
  }

  Bytes rest;
  png_structp png = png_create_read_struct(
      PNG_LIBPNG_VER_STRING, nullptr,
      [](png_structp, png_const_charp message) { fail("this PNG cannot be read: {}", message); },
      [](png_structp, png_const_charp) {});
  png_infop info = png_create_info_struct(png);
};

}  // namespace

Image decode_png(Bytes file) {
  const PngReader reader(file);
  png_set_user_limits(reader.png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_read_info(reader.png, reader.info);
  const int64_t height = png_get_image_height(reader.png, reader.info);
  const int64_t width = png_get_image_width(reader.png, reader.info);
  require_few_pixels(height, width);
  const bool is_deep = png_get_bit_depth(reader.png, reader.info) == 16;
  png_set_expand_16(reader.png);  // which also looks up a palette, and makes alpha of a transparent colour
  png_set_swap(reader.png);
  const int passes = png_set_interlace_handling(reader.png);
  png_read_update_info(reader.png, reader.info);
  Image image(height, width, png_get_channels(reader.png, reader.info), is_deep ? UINT16_MAX : UINT8_MAX);
  for (int64_t line = 0; line < passes * height; ++line)
    png_read_row(reader.png, reinterpret_cast<png_bytep>(image.at(line % height, 0)), nullptr);
  for (uint16_t& sample : image.samples) sample &= image.white;
  return upright(std::move(image), bytes_of(reader.exif()));
}

std::vector<std::byte> encode_png(const Image& image) {
  png_image header{};
  header.version = PNG_IMAGE_VERSION;
  header.height = image.height;
  header.width = image.width;
  header.format = (image.channels >= 3 ? PNG_FORMAT_FLAG_COLOR : 0) |
                  (image.channels % 2 == 0 ? PNG_FORMAT_FLAG_ALPHA : 0);
  const std::vector<uint8_t> samples(image.samples.begin(), image.samples.end());
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::vector<std::byte> file(size);
  if (png_image_write_to_memory(&header, file.data(), &size, 0, samples.data(), 0, nullptr) == 0)
    fail("cannot make a PNG: {}", static_cast<const char*>(header.message));
  file.resize(size);
  return file;
}

}  // namespace taper::cli
