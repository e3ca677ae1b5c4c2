// Turns images and sounds into a model's inputs, as the command line says.
#pragma once

#include <string>

#include "shared/inputs.h"
#include "shared/tool.h"

namespace taper::cli {

struct MediaOptions final : MediaDecoder {
  void define(Command command);

  bool knows(Bytes file) const override;

  // Where the model needs a batch of several, each is this file.
  Tensor decode(const Port& port, const std::string& path, Bytes file) const override;

  std::string resize;
  std::string crop;
  std::string interpolation = "bilinear";
  std::string normalize;
  std::string mean;
  std::string deviation;
  int64_t sample_rate = 0;
  int64_t length = 0;

 private:
  mutable bool has_noted_rate_ = false;
};

// Whether a file of this name is taken for an image or a sound, even of a format that is refused.
bool has_media_extension(std::string path);

// These two are decode()'s halves.
Tensor image_input(const MediaOptions& options, const Port& port, Bytes file, bool is_jpeg);
Tensor sound_input(const MediaOptions& options, const Port& port, Bytes file, int64_t& rate);

}  // namespace taper::cli
