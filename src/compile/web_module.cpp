#include "compile/web_module.h"

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include "core/text.h"

namespace taper::compile {
namespace {

namespace fs = std::filesystem;
using JsonWriter = rapidjson::Writer<rapidjson::StringBuffer>;

constexpr const char* kModule = R"(// The model {}, as taper compile wrote it.
import { open } from "./taper/web/compiled.js";

export { TaperError } from "./taper/web/compiled.js";

const programs = {};

export const load = (weights, options) =>
  open(new URL("{}.wasm", import.meta.url), programs, weights ?? new URL("weights", import.meta.url), options);
)";

constexpr const char* kTypes =
    R"(import type { CommonModel, CommonOptions, Source } from "./taper/web/common.js";

export type { DType, Element, Elements, Input, Port, Source, Tensor, TypedArray } from "./taper/web/common.js";
export type { CommonModel as Model, CommonOptions as LoadOptions };
export { TaperError } from "./taper/web/common.js";

/** By default the weights are the file beside this one. */
export function load(weights?: Source, options?: CommonOptions): Promise<CommonModel>;
)";

void write_field(JsonWriter& json, const char* key, const std::string& value) {
  json.Key(key);
  json.String(value.data(), value.size());
}

void write_ports(JsonWriter& json, const CompiledProgram& program, bool are_inputs, const Shapes& shapes) {
  const std::vector<Port>& ports = are_inputs ? program.model.inputs() : program.model.outputs();
  json.Key(are_inputs ? "inputs" : "outputs");
  json.StartArray();
  for (const Port& port : ports) {
    json.StartObject();
    write_field(json, "name", port.name);
    write_field(json, "path", port.path);
    json.Key("dtype");
    port.is_none ? json.Null() : json.String(text("{}", port.dtype).c_str());
    json.Key("shape");
    json.StartArray();
    const auto given = are_inputs ? shapes.find(port.name) : shapes.end();
    for (size_t dim = 0; dim < port.shape.size(); ++dim) {
      const int64_t size = port.shape[dim].fixed() ? port.shape[dim].min
                           : given != shapes.end() ? given->second[dim].value_or(-1)
                                                   : -1;
      size >= 0 ? json.Int64(size) : json.Null();
    }
    json.EndArray();
    json.Key("written");
    json.Bool(are_inputs && program.impl().writes_input(&port - ports.data()));
    json.EndObject();
  }
  json.EndArray();
}

}  // namespace

void write_web_module(const std::string& name, const std::deque<CompiledProgram>& programs,
                      const Shapes& shapes, const tailor::Kit& kit, const fs::path& folder) {
  rapidjson::StringBuffer buffer;
  JsonWriter json(buffer);
  json.StartArray();
  for (const CompiledProgram& program : programs) {
    json.StartObject();
    write_field(json, "name", program.name);
    write_ports(json, program, true, shapes);
    write_ports(json, program, false, shapes);
    json.EndObject();
  }
  json.EndArray();
  tailor::write_text(folder / (name + ".js"), text(kModule, name, buffer.GetString(), name));
  tailor::write_text(folder / (name + ".d.ts"), kTypes);
  tailor::write_text(folder / "package.json", text("{ \"type\": \"module\", \"main\": \"{}.js\" }\n", name));
  fs::create_directories(folder / "taper/web");
  for (const char* file :
       {"common.d.ts", "compiled.js", "download.js", "instance.js", "model.js", "tensors.js"})
    fs::copy_file(kit / "web" / file, folder / "taper/web" / file);
}

}  // namespace taper::compile
