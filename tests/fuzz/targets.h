// The fuzz targets. Each does with its bytes all that a user could. An Error is a fine outcome.
#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>

#include "core/platform.h"

namespace taper::fuzz {

// An archive, or the JSON of a program without weights: checked, loaded and run.
void pt2(Bytes bytes);

// An archive whose values have been changed. It runs even where its results differ from the recorded ones,
// which a forger would have changed to match.
void values(Bytes bytes);

void expression(Bytes bytes);
void pickle(Bytes bytes);
void safetensors(Bytes bytes);
void npy(Bytes bytes);
void schema(Bytes bytes);

struct Target {
  std::string_view name;
  void (*run)(Bytes);
};

inline constexpr std::array<Target, 7> kTargets = {{{"pt2", pt2},
                                                    {"values", values},
                                                    {"expression", expression},
                                                    {"pickle", pickle},
                                                    {"safetensors", safetensors},
                                                    {"npy", npy},
                                                    {"schema", schema}}};

std::string zip_of(const std::map<std::string, std::string>& files);

// Reads every byte, so that a sanitizer sees any that is out of bounds.
void touch(Bytes bytes);

}  // namespace taper::fuzz
