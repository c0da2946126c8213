# The headers that are installed. Every other header is private to the library.

# Appends FOLDER/NAME to the list `variable`, for each further argument NAME.
function(weft_list_headers variable folder)
  list(TRANSFORM ARGN PREPEND ${folder}/)
  set(${variable} ${${variable}} ${ARGN} PARENT_SCOPE)
endfunction()

# The public interface, which weft/weft.h includes.
set(weft_public_headers "")
weft_list_headers(weft_public_headers core
  dlpack.h dtype.h error.h half.h named_tensors.h ndarray.h random.h shape.h tensor.h)
weft_list_headers(weft_public_headers core/algebra
  algebra.h array_algebra.h expression.h features.h scalar_algebra.h)
weft_list_headers(weft_public_headers core/array
  arithmetic.h array.h data_buffer.h dimension.h dimensions.h factories.h functions.h index.h
  joining.h printing.h reductions.h scalars.h tensor_math.h)
weft_list_headers(weft_public_headers core/system cancellation.h executor.h logging.h threads.h)
weft_list_headers(weft_public_headers ops
  activation.h array_matmul.h attributes.h control.h custom_op.h machine.h math.h neural.h
  selection.h structure.h tensor_type.h value.h value_algebra.h window.h)
weft_list_headers(weft_public_headers graph
  computation_graph.h graph_builder.h initializer.h metadata.h vertex.h vertex_context.h)
weft_list_headers(weft_public_headers graph/compiler compile_options.h)
weft_list_headers(weft_public_headers graph/distributed cluster.h)
weft_list_headers(weft_public_headers graph/editing head.h lora.h quantization.h)
weft_list_headers(weft_public_headers graph/evaluation
  classification.h evaluation_options.h regression.h)
weft_list_headers(weft_public_headers graph/runtime model.h)
weft_list_headers(weft_public_headers graph/training
  data.h fit_options.h gradient_check.h loss.h schedule.h sequence_dataset.h trainer.h
  training_options.h updater.h)
weft_list_headers(weft_public_headers graph/vertices
  arithmetic.h attention.h catalog.h cell.h convolution.h dense.h element_wise.h expression.h
  normalization.h pooling.h rearrange.h recurrent.h sequence.h spatial.h)
weft_list_headers(weft_public_headers serialization model_file.h tensorboard.h)
weft_list_headers(weft_public_headers serialization/data
  chat_template.h examples.h idx.h image.h image_input.h input_reader.h npy.h safetensors.h table.h
  text_input.h tokenizer.h)
weft_list_headers(weft_public_headers serialization/huggingface adapters.h)
weft_list_headers(weft_public_headers serialization/io whole_file.h)
weft_list_headers(weft_public_headers serialization/onnx onnx.h)
weft_list_headers(weft_public_headers tools/tasks
  adaptation.h benchmark.h comparison.h evaluation.h files.h generator.h inspection.h launch.h loading.h messages.h
  network.h overrides.h prediction.h quantization.h report.h service.h text_model.h training.h)

# Public too, but included by name, since many programs have a `text` of their own.
set(weft_text_headers "")
weft_list_headers(weft_text_headers core/text base64.h escaping.h progress.h table.h wording.h)

# What public templates and classes need. Programs do not use these themselves.
set(weft_template_headers "")
weft_list_headers(weft_template_headers core/array iterators.h kernels.h storage.h)
weft_list_headers(weft_template_headers core/loops operations.h)
weft_list_headers(weft_template_headers ops callable.h fields.h prefix_scope.h)
weft_list_headers(weft_template_headers graph/evaluation moments.h rankings.h)
