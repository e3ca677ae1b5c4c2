// Where in the Python model a node came from, by its metadata.
#pragma once

#include <string>
#include <string_view>

namespace taper {

// "model.py:41": the last frame of a Python traceback that is outside PyTorch, or else the last of all.
std::string innermost_source(std::string_view stack_trace);

// "layer1.0.conv1", from "key,path,type;key,path,type".
std::string_view innermost_module(std::string_view module_stack);

}  // namespace taper
