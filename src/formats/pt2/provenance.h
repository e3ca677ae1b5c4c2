// Where in the Python model a node came from, by its metadata.
#pragma once

#include <string>
#include <string_view>

namespace taper {

// A Python traceback from its last frame that is outside PyTorch on, or else from the last of all.
std::string_view innermost_frame(std::string_view stack_trace);

// "model.py:41", for that frame.
std::string innermost_source(std::string_view stack_trace);

// A graph's JSON without frames before those. They are most of a large one's text, and slow to parse.
std::string without_outer_frames(std::string_view json);

// "layer1.0.conv1", from "key,path,type;key,path,type".
std::string_view innermost_module(std::string_view module_stack);

}  // namespace taper
