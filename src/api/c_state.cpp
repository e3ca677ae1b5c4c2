// The C API's programs, buffers and saved state.
#include "api/c_handles.h"
#include "api/dlpack.h"

using taper::given;
using taper::guarded;
using taper::make_handle;

TaperStatus taper_model_program(const TaperModel* model, const char* name, TaperModel** program) {
  return make_handle(program, "program", [&] {
    return new TaperModel(given(model, "model").model.program(&given(name, "name")));
  });
}

TaperStatus taper_session_create_for_programs(const TaperModel* model, const char* const* names,
                                              size_t name_count, const TaperOptions* options,
                                              TaperSession** session) {
  return make_handle(session, "session", [&] {
    std::vector<std::string> programs;
    for (const char* name : taper::given_array(names, name_count, name_count, "names"))
      programs.emplace_back(&given(name, "names"));
    return new TaperSession(taper::Session::for_programs(given(model, "model").model, programs,
                                                         taper::or_defaults(options).session));
  });
}

TaperStatus taper_session_program(const TaperSession* session, const char* name, TaperSession** program) {
  return make_handle(program, "program", [&] {
    return new TaperSession(given(session, "session").session.program(&given(name, "name")));
  });
}

size_t taper_session_buffer_count(const TaperSession* session) {
  return session != nullptr ? session->buffers.size() : 0;
}

const TaperPort* taper_session_buffer(const TaperSession* session, size_t index) {
  return index < taper_session_buffer_count(session) ? &session->buffers[index] : nullptr;
}

TaperStatus taper_session_read_buffer(const TaperSession* session, const char* name,
                                      DLManagedTensor** value) {
  return make_handle(value, "value", [&] {
    return taper::to_dlpack(given(session, "session").session.read_buffer(&given(name, "name"))).release();
  });
}

TaperStatus taper_session_write_buffer(TaperSession* session, const char* name, const DLTensor* value) {
  return guarded([&] {
    given(session, "session")
        .session.write_buffer(&given(name, "name"), taper::from_dlpack(given(value, "value")));
  });
}

TaperStatus taper_session_fork(const TaperSession* session, TaperSession** fork) {
  return make_handle(fork, "fork",
                     [&] { return new TaperSession(given(session, "session").session.fork()); });
}

TaperStatus taper_session_save_state(const TaperSession* session, const char* path) {
  return guarded([&] { given(session, "session").session.save_state(&given(path, "path")); });
}

TaperStatus taper_session_restore_state(TaperSession* session, const char* path) {
  return guarded([&] { given(session, "session").session.restore_state(&given(path, "path")); });
}
