name: pretrained
_target_: ssl_graph.inputs.vision.embeddings.Pretrained
model: facebook/dinov2-small # a name at huggingface.co, or a folder
size: 224 # pixels a side
