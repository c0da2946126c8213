/* Classifies a picture with the model that quick_start.cc saves, and then fine-tunes that model. */
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft_c.h>

static void check(weft_status status) {
  if (status == WEFT_OK) return;
  fprintf(stderr, "%s\n", weft_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  float pixels[64];
  for (int i = 0; i < 64; ++i) pixels[i] = i < 32 ? 1.5F : 0.5F;

  weft_graph* graph = NULL;
  weft_model* model = NULL;
  check(weft_load("halves.weft", &graph));
  check(weft_model_new(graph, NULL, &model));

  float scores[2];
  const weft_tensor image = {"image", WEFT_F32, 4, (int64_t[]){1, 1, 8, 8}, pixels};
  const weft_tensor logits = {"logits", WEFT_F32, 2, (int64_t[]){1, 2}, scores};
  check(weft_model_run_into(model, &image, 1, &logits, 1));
  printf("the %s is brighter\n", scores[0] > scores[1] ? "top" : "bottom");
  weft_release(model);

  weft_trainer* trainer = NULL;
  weft_graph* tuned = NULL;
  int64_t other_class = 1;
  const weft_tensor label = {NULL, WEFT_I64, 1, (int64_t[]){1}, &other_class};
  double loss = 0;
  check(weft_trainer_new(graph, WEFT_CROSS_ENTROPY, 0.01, NULL, &trainer));
  for (int step = 0; step < 50; ++step) check(weft_trainer_step(trainer, &image, 1, &label, &loss));
  check(weft_trainer_graph(trainer, &tuned));
  check(weft_save(tuned, "contrary.weft"));
  printf("the loss is now %.2f\n", loss);

  weft_release(tuned);
  weft_release(trainer);
  weft_release(graph);
}
