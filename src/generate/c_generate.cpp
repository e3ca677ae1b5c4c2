// The C API's generation.
#include "api/c_handles.h"
#include "api/dlpack.h"
#include "core/view.h"

using taper::given;
using taper::guarded;

TaperStatus taper_options_set_max_tokens(TaperOptions* options, int64_t count) {
  return guarded([&] { given(options, "options").generation.max_tokens = count; });
}

TaperStatus taper_options_set_stop_ids(TaperOptions* options, const int64_t* ids, size_t count) {
  return guarded([&] {
    const std::span<const int64_t> all = taper::given_array(ids, count, count, "ids");
    given(options, "options").generation.stop_ids.assign(all.begin(), all.end());
  });
}

TaperStatus taper_options_set_sampling(TaperOptions* options, double temperature, int64_t top_k,
                                       double top_p) {
  return guarded([&] {
    taper::GenerateOptions& own = given(options, "options").generation;
    own.temperature = temperature;
    own.top_k = top_k;
    own.top_p = top_p;
  });
}

TaperStatus taper_options_set_input(TaperOptions* options, const char* name, const DLTensor* value) {
  return guarded([&] {
    std::vector<taper::NamedTensor>& inputs = given(options, "options").generation.inputs;
    const taper::Tensor borrowed = taper::from_dlpack(given(value, "value"));
    taper::NamedTensor copy = {&given(name, "name"),
                               taper::Tensor::empty(borrowed.dtype(), borrowed.shape())};
    taper::copy_elements(view_of(borrowed), view_of(copy.tensor));
    std::erase_if(inputs, [&](const taper::NamedTensor& earlier) { return earlier.name == copy.name; });
    inputs.push_back(std::move(copy));
  });
}

TaperStatus taper_options_set_piece(TaperOptions* options, int64_t count) {
  return guarded([&] { given(options, "options").generation.piece = count; });
}

TaperStatus taper_options_set_prompt_program(TaperOptions* options, const char* program) {
  return guarded([&] { given(options, "options").generation.prompt_program = &given(program, "program"); });
}

TaperStatus taper_session_generate(TaperSession* session, const int64_t* prompt, size_t prompt_count,
                                   const TaperOptions* options, TaperOnId on_id, void* user_data) {
  return guarded([&] {
    TaperOptions own = taper::or_defaults(options);
    own.generation.seed = own.session.seed;
    given(session, "session")
        .session.generate(taper::given_array(prompt, prompt_count, prompt_count, "prompt"), own.generation,
                          [&](int64_t id) { return on_id == nullptr || on_id(id, user_data) != 0; });
  });
}

TaperStatus taper_session_ids(const TaperSession* session, DLManagedTensor** ids) {
  return taper::make_handle(ids, "ids", [&] {
    const std::vector<int64_t> all = given(session, "session").session.ids();
    return taper::to_dlpack(taper::Tensor::of(all, {std::ssize(all)})).release();
  });
}
