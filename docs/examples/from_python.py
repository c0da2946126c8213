"""Builds, trains, quantises and runs a network from Python."""

import numpy as np
import weft

random = np.random.default_rng(0)
labels = random.integers(0, 2, 512)
images = random.random((512, 1, 8, 8), np.float32)
images[labels == 0, :, :4] += 1
images[labels == 1, :, 4:] += 1

g = weft.GraphBuilder()
image = g.input("image", ["batch", 1, 8, 8])
stem = g.add("stem", weft.Conv2d(channels=8, kernel=3, activation="Relu"), image)
branch = g.add("branch", weft.Conv2d(channels=8, kernel=3, padding=1), stem)
total = g.add("sum", weft.ElementWiseVertex("Add"), stem, branch)
logits = g.add("logits", weft.Dense(units=2), g.add("flat", weft.Flatten(), total))

trainer = weft.Trainer(g.build([logits]), loss=weft.CrossEntropy(), updater=weft.AdamW())
trainer.fit(weft.Dataset(images, labels), epochs=3, batch_size=32)
weft.save(weft.quantize(trainer.graph(), calibration=[{"image": images}]), "halves.onnx")

scores = weft.Model(weft.load("halves.onnx")).run(images)
print("accuracy", np.mean(scores.argmax(1) == labels))

session = weft.InferenceSession("halves.onnx")
outputs = session.run(None, {session.get_inputs()[0].name: images})
print(outputs[0].shape)
