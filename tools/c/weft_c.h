/* weft for C11, and for any language that can call C. Link with -lweft_c.
 *
 * - A function that can fail returns a weft_status. weft_last_error then says why, and a handle
 * that it would have made is NULL.
 * - Handles are checked. One that is NULL, released or of another type gives WEFT_BAD_HANDLE.
 * - Text is UTF-8. What weft hands out lasts until the handle that it came from is released.
 * - Options may be NULL. Otherwise set `size` to the struct's sizeof, and leave at zero what shall
 * have its default. Later versions only add members, at the end.
 * - Any number of threads may use one handle. Runners, generators and trainers take them in turn.
 */
#ifndef WEFT_C_H
#define WEFT_C_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t weft_status;
enum {
  WEFT_OK = 0,
  WEFT_BAD_HANDLE = 1,
  WEFT_INVALID_ARGUMENT = 2,
  WEFT_FORMAT_ERROR = 3,
  WEFT_IO_ERROR = 4,
  WEFT_UNSUPPORTED = 5,
  WEFT_CANCELLED = 6,
  WEFT_OUT_OF_MEMORY = 7,
  WEFT_FAILED = 8
};

/** The message of this thread's last failure, until its next one. Never NULL. */
const char* weft_last_error(void);
const char* weft_version(void);

typedef struct weft_graph weft_graph;
typedef struct weft_model weft_model;
typedef struct weft_runner weft_runner;
typedef struct weft_text_model weft_text_model;
typedef struct weft_generator weft_generator;
typedef struct weft_trainer weft_trainer;
typedef struct weft_results weft_results;

/** Releases a handle of any type, or does nothing for NULL. What was made from it lives on. */
weft_status weft_release(void* handle);

/* Callbacks. Each is given its `user`, and must not jump out. */

enum {
  WEFT_LOG_TRACE,
  WEFT_LOG_DEBUG,
  WEFT_LOG_INFO,
  WEFT_LOG_WARNING,
  WEFT_LOG_ERROR,
  WEFT_LOG_OFF
};
/** Takes the process's log from `least_level` on, one message at a time. NULL sends it to stderr.
 */
weft_status weft_set_log(int32_t least_level,
                         void (*log)(int32_t level, const char* message, void* user), void* user);
/** This thread's later calls ask it before each batch, each token and each round of a loop. If it
 * does not return 0, the call ends with WEFT_CANCELLED, and its handles stay usable. NULL removes
 * it. */
weft_status weft_set_cancel(int (*is_cancelled)(void* user), void* user);

/* Tensors. */

enum {
  WEFT_BOOL = 1,
  WEFT_I8,
  WEFT_I16,
  WEFT_I32,
  WEFT_I64,
  WEFT_U8,
  WEFT_U16,
  WEFT_U32,
  WEFT_U64,
  WEFT_F16,
  WEFT_BF16,
  WEFT_F32,
  WEFT_F64
};

/** A view of memory. It owns nothing. */
typedef struct weft_tensor {
  /** May be NULL where the model has only one input, or one output. */
  const char* name;
  int32_t dtype;
  int32_t rank;
  const int64_t* shape;
  void* data;
  /** In elements. NULL means row-major order without gaps. */
  const int64_t* strides;
} weft_tensor;

/** The tensors that a call has made, in row-major order. */
weft_status weft_results_count(const weft_results* results, size_t* count);
weft_status weft_results_get(const weft_results* results, size_t index, weft_tensor* tensor);

struct DLManagedTensorVersioned;
/** Shares one without a copy, until you call its `deleter`. */
weft_status weft_results_to_dlpack(const weft_results* results, size_t index,
                                   struct DLManagedTensorVersioned** managed);
/** Takes `managed` over, also if it fails, and holds it as the only one of `results`. */
weft_status weft_results_from_dlpack(struct DLManagedTensorVersioned* managed,
                                     weft_results** results);

/* Graphs: a network's description and weights. */

/** A .weft, ONNX or Deeplearning4j file, or a Hugging Face folder. */
weft_status weft_load(const char* path, weft_graph** graph);
/** A .weft or ONNX file's bytes, which need not outlive the call. */
weft_status weft_load_memory(const void* bytes, size_t size, weft_graph** graph);
/** As ONNX if the name ends in ".onnx". The file is replaced atomically. */
weft_status weft_save(const weft_graph* graph, const char* path);
/** To 8 or 4 bits. `data` is the path of typical inputs, or NULL. */
weft_status weft_quantize(const weft_graph* graph, int32_t bits, const char* data,
                          weft_graph** quantized);

typedef struct weft_description {
  size_t num_inputs;
  /** Their `data` is NULL, and a size that is left open is -1. */
  const weft_tensor* inputs;
  size_t num_outputs;
  const weft_tensor* outputs;
  size_t num_classes;
  const char* const* class_names;
  int64_t num_parameters;
} weft_description;

weft_status weft_describe(const weft_graph* graph, const weft_description** description);
/** All that `weft inspect --json` prints. */
weft_status weft_describe_json(const weft_graph* graph, const char** json);

/* Inference. */

typedef struct weft_model_options {
  size_t size;
  int64_t threads;
  /** If not 0, computes in bf16 where the CPU can. */
  int64_t bf16;
  /** Refuses a call that needs more bytes, or more rounds of loops. */
  int64_t max_memory;
  int64_t max_rounds;
} weft_model_options;

weft_status weft_model_new(const weft_graph* graph, const weft_model_options* options,
                           weft_model** model);
/** Writes into your buffers, which must have the outputs' types and shapes, and no gaps. */
weft_status weft_model_run_into(const weft_model* model, const weft_tensor* inputs,
                                size_t num_inputs, const weft_tensor* outputs, size_t num_outputs);
/** For outputs whose shapes you do not know. */
weft_status weft_model_run(const weft_model* model, const weft_tensor* inputs, size_t num_inputs,
                           weft_results** results);

/** A runner takes a sequence piece by piece, and keeps its recurrent states and its caches. */
weft_status weft_runner_new(const weft_model* model, weft_runner** runner);
weft_status weft_runner_step(weft_runner* runner, const weft_tensor* inputs, size_t num_inputs,
                             weft_results** results);
weft_status weft_runner_state(const weft_runner* runner, weft_results** state);
/** Takes what weft_runner_state gave. With no tensors, it starts a new sequence. */
weft_status weft_runner_set_state(weft_runner* runner, const weft_tensor* state, size_t count);

/* Text. */

/** A text model gives one vector, or one row of class scores, for each text. */
weft_status weft_text_model_new(const weft_graph* graph, const weft_model_options* options,
                                weft_text_model** model);
weft_status weft_text_model_run(const weft_text_model* model, const char* const* texts,
                                size_t count, weft_results** results);

typedef struct weft_generation_options {
  size_t size;
  /** Is given each new piece, which is whole characters. If it does not return 0, the text ends
   * there. */
  int (*on_text)(const char* piece, size_t length, void* user);
  void* user;
  /** By default 512. */
  int64_t max_tokens;
  /** If not 0, always takes the likeliest token. Otherwise the next three default to the model's
   * own. */
  int64_t greedy;
  double temperature;
  int64_t top_k;
  double top_p;
  /** With 0, each call draws others. */
  uint64_t seed;
  const char* const* stop;
  size_t num_stop;
  /** If not 0, applies no chat template to a prompt, and obeys the special tokens that it spells.
   */
  int64_t raw;
} weft_generation_options;

typedef struct weft_message {
  const char* role;
  const char* content;
} weft_message;

weft_status weft_generator_new(const weft_graph* graph, const weft_model_options* options,
                               weft_generator** generator);
/** Answers the prompt if the model chats, and otherwise continues it. `text` may be NULL. It gets
 * the whole, which lasts until this thread generates again. */
weft_status weft_generate(weft_generator* generator, const char* prompt,
                          const weft_generation_options* options, const char** text);
/** The same for the assistant's next message. */
weft_status weft_reply(weft_generator* generator, const weft_message* messages, size_t count,
                       const weft_generation_options* options, const char** text);

/* Training. */

/** The defaults are those of `weft train`. */
typedef struct weft_training_options {
  size_t size;
  int64_t epochs;
  int64_t batch_size;
  double learning_rate;
  double validation_share;
  uint64_t seed;
  /** If not 0, the model gets a new last layer for the data's classes or target. */
  int64_t new_head;
  int64_t lora_rank;
  /** A table's column of labels, and that of its texts. */
  const char* target;
  const char* text_column;
  /** `validation_loss` is NaN if nothing is held out. */
  void (*on_epoch)(int64_t epoch, double loss, double validation_loss, void* user);
  void* user;
} weft_training_options;

/** Trains or fine-tunes a copy of the graph on a table, a folder of pictures, arrays or texts. What
 * it decides goes to the log, at WEFT_LOG_INFO. */
weft_status weft_train(const weft_graph* graph, const char* data,
                       const weft_training_options* options, weft_graph** trained);

enum {
  WEFT_CROSS_ENTROPY = 1,
  WEFT_BINARY_CROSS_ENTROPY,
  WEFT_MEAN_SQUARED_ERROR,
  WEFT_MEAN_ABSOLUTE_ERROR,
  WEFT_HUBER
};
/** A trainer runs AdamW with one of those losses, on batches in memory. */
weft_status weft_trainer_new(const weft_graph* graph, int32_t loss, double learning_rate,
                             const weft_model_options* options, weft_trainer** trainer);
/** `loss` may be NULL. It gets the loss from before the step. */
weft_status weft_trainer_step(weft_trainer* trainer, const weft_tensor* inputs, size_t num_inputs,
                              const weft_tensor* labels, double* loss);
/** The graph with a copy of the current weights. */
weft_status weft_trainer_graph(const weft_trainer* trainer, weft_graph** graph);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
