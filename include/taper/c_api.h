// The C API. Tensors are DLPack's, on the CPU. No exception leaves it, and it never prints, exits or aborts.
#pragma once

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C

// Later versions may add codes. Each but TAPER_OK is a failure, after which every handle is still usable.
typedef enum TaperStatus {
  TAPER_OK = 0,
  TAPER_ERROR = 1,   // a file, an input or a value in the model is refused
  TAPER_MISUSE = 2,  // a null pointer, an index out of range, or an array of the wrong length
  TAPER_OUT_OF_MEMORY = 3,
  TAPER_CANCELLED = 4,
  TAPER_CACHE_FULL = 5,  // generation needs more slots than the model's cache has
  TAPER_NOT_FINITE = 6,  // a training step's loss or gradient is infinite or NaN, and it has changed nothing
} TaperStatus;

// DLDataType::code of bool, with 8 bits. It is kDLBool from DLPack 0.8 on.
enum { TAPER_DL_BOOL = 6 };

// DLPack 1's managed tensor. Beside an older header, such as Debian 12's, it is a type of the same layout.
#ifdef DLPACK_MAJOR_VERSION
typedef struct DLManagedTensorVersioned TaperVersionedTensor;
#else
typedef struct TaperVersionedTensor {
  struct {
    uint32_t major;
    uint32_t minor;
  } version;
  void* manager_ctx;
  void (*deleter)(struct TaperVersionedTensor* self);
  uint64_t flags;
  DLTensor dl_tensor;
} TaperVersionedTensor;
#endif

// Among its flags. It is DLPACK_FLAG_BITMASK_READ_ONLY.
enum { TAPER_DL_READ_ONLY = 1 };

typedef struct TaperOptions TaperOptions;
typedef struct TaperModel TaperModel;      // immutable: any thread may use it
typedef struct TaperSession TaperSession;  // one thread at a time may use it

// One input, output or buffer. It belongs to its handle, and later versions may add fields at its end.
typedef struct TaperPort {
  const char* name;
  const char* path;  // where it stands in the Python call or result
  DLDataType dtype;  // with 0 bits for an output that is None
  int32_t rank;
  const int64_t* shape;  // -1 for a dynamic size
  int32_t written;       // 1 for an input that the model writes
} TaperPort;

// Gets each generated id as it is chosen. Returning 0 ends the generation, with TAPER_OK.
typedef int (*TaperOnId)(int64_t id, void* user_data);

// NOLINTEND(modernize-use-using, readability-identifier-naming)

// As "0.1.0".
const char* taper_version(void);

// The message of this thread's latest failure. It lasts until the next one.
const char* taper_last_error(void);

// A function that makes a handle sets it to null if it fails, and each one that frees accepts null.
TaperStatus taper_options_create(TaperOptions** options);
void taper_options_free(TaperOptions* options);

// For loading; see LoadOptions in model.h.
TaperStatus taper_options_set_program(TaperOptions* options, const char* program);
TaperStatus taper_options_set_int8(TaperOptions* options, int int8);
TaperStatus taper_options_set_exact(TaperOptions* options, int exact);
TaperStatus taper_options_set_max_memory(TaperOptions* options, int64_t bytes);

// A shared library of your own operators, which stays loaded. It needs libtaper.so, or a program that was
// linked with -rdynamic. A tailored build lacks this function, and has the operators compiled in.
TaperStatus taper_options_add_library(TaperOptions* options, const char* path);

// For sessions; see SessionOptions in session.h.
TaperStatus taper_options_set_threads(TaperOptions* options, int threads);
TaperStatus taper_options_set_seed(TaperOptions* options, uint64_t seed);

// For generating; see GenerateOptions in generation.h. The seed above serves here too. Arrays and tensors
// are copied, and an input replaces an earlier one of its name.
TaperStatus taper_options_set_max_tokens(TaperOptions* options, int64_t count);
TaperStatus taper_options_set_stop_ids(TaperOptions* options, const int64_t* ids, size_t count);
TaperStatus taper_options_set_sampling(TaperOptions* options, double temperature, int64_t top_k,
                                       double top_p);
TaperStatus taper_options_set_input(TaperOptions* options, const char* name, const DLTensor* value);
TaperStatus taper_options_set_piece(TaperOptions* options, int64_t count);
TaperStatus taper_options_set_prompt_program(TaperOptions* options, const char* program);

// Null options are the defaults. The file, or the bytes, must stay as they are while the model or any of its
// sessions lives. A model may be freed before its sessions.
TaperStatus taper_model_load(const char* path, const TaperOptions* options, TaperModel** model);
TaperStatus taper_model_load_bytes(const void* bytes, size_t size, const TaperOptions* options,
                                   TaperModel** model);
void taper_model_free(TaperModel* model);

// Another program of the same archive. A weight that both have is held and packed once.
TaperStatus taper_model_program(const TaperModel* model, const char* name, TaperModel** program);

size_t taper_model_input_count(const TaperModel* model);
size_t taper_model_output_count(const TaperModel* model);

// Null for an index out of range.
const TaperPort* taper_model_input(const TaperModel* model, size_t index);
const TaperPort* taper_model_output(const TaperModel* model, size_t index);

// The inputs that the model was exported with.
TaperStatus taper_model_sample_inputs(const TaperModel* model, DLManagedTensor** inputs, size_t input_count);

// One of the archive's `extra_files`, as a vector of uint8.
TaperStatus taper_model_extra_file(const TaperModel* model, const char* name, DLManagedTensor** contents);

TaperStatus taper_session_create(const TaperModel* model, const TaperOptions* options,
                                 TaperSession** session);
void taper_session_free(TaperSession* session);

// One session for several programs of the model's archive, which share their buffers by name. It runs the
// first. taper_session_program gives another handle to the same session, which runs another. Free each.
TaperStatus taper_session_create_for_programs(const TaperModel* model, const char* const* names,
                                              size_t name_count, const TaperOptions* options,
                                              TaperSession** session);
TaperStatus taper_session_program(const TaperSession* session, const char* name, TaperSession** program);

// Inputs may have any strides, and are not kept. Each output is a new contiguous tensor, or null for None.
// After a failure all are null.
TaperStatus taper_session_run(TaperSession* session, const DLTensor* inputs, size_t input_count,
                              DLManagedTensor** outputs, size_t output_count);

// Writes the outputs into the caller's memory. Each must be contiguous, have its output's dtype and shape,
// and overlap no other tensor. The entry of an output that is None is not read.
TaperStatus taper_session_run_into(TaperSession* session, const DLTensor* inputs, size_t input_count,
                                   const DLTensor* outputs, size_t output_count);

// Adds the prompt to the session's ids, and then the ids that the model continues them with. `on_id` may be
// null. A later call goes on from there.
TaperStatus taper_session_generate(TaperSession* session, const int64_t* prompt, size_t prompt_count,
                                   const TaperOptions* options, TaperOnId on_id, void* user_data);

// All that generation has been given and has chosen, as a vector of int64.
TaperStatus taper_session_ids(const TaperSession* session, DLManagedTensor** ids);

// The buffers that the model writes, by their names in the module. Null for an index out of range.
size_t taper_session_buffer_count(const TaperSession* session);
const TaperPort* taper_session_buffer(const TaperSession* session, size_t index);

// These copy. A value has the buffer's dtype and shape, and any strides.
TaperStatus taper_session_read_buffer(const TaperSession* session, const char* name, DLManagedTensor** value);
TaperStatus taper_session_write_buffer(TaperSession* session, const char* name, const DLTensor* value);

// A new session with this one's options and a copy of its state: the buffers, the ids, and the place in the
// random numbers.
TaperStatus taper_session_fork(const TaperSession* session, TaperSession** fork);

// The state as a safetensors file. That of another model is refused, and the session stays as it was.
TaperStatus taper_session_save_state(const TaperSession* session, const char* path);
TaperStatus taper_session_restore_state(TaperSession* session, const char* path);

// Returns the buffers that the model writes to the values in the file, and forgets the ids.
TaperStatus taper_session_reset(TaperSession* session);

// Ends the call or generation that is running, if there is one, with TAPER_CANCELLED. Any thread or a signal
// handler may call it.
void taper_session_cancel(TaperSession* session);

// Calls its deleter. A tensor from taper is the caller's, and outlives the session and the model.
void taper_tensor_free(DLManagedTensor* tensor);

// The same with versioned tensors. Those passed in stay the caller's, even after a failure. They must be of
// DLPack's major version 1, and one that is read-only is refused where the call would write it.
TaperStatus taper_model_sample_inputs_versioned(const TaperModel* model, TaperVersionedTensor** inputs,
                                                size_t input_count);
TaperStatus taper_session_run_versioned(TaperSession* session, TaperVersionedTensor* const* inputs,
                                        size_t input_count, TaperVersionedTensor** outputs,
                                        size_t output_count);
TaperStatus taper_session_run_into_versioned(TaperSession* session, TaperVersionedTensor* const* inputs,
                                             size_t input_count, TaperVersionedTensor* const* outputs,
                                             size_t output_count);
void taper_tensor_free_versioned(TaperVersionedTensor* tensor);

#ifdef __cplusplus
}
#endif
