"""Fine-tunes a model from the Hugging Face hub with the Trainer.

python train_huggingface.py PACK [--model timm/resnet18.a1_in1k] [--epochs 3] [--resume]
torchrun --nproc-per-node 8 train_huggingface.py PACK
"""

import argparse

import transformers

import lumi_pack as lp
from lumi_pack import transforms as T
from lumi_pack.huggingface import Trainer

parser = argparse.ArgumentParser()
parser.add_argument("pack")
parser.add_argument("--model", default="timm/resnet18.a1_in1k")
parser.add_argument("--epochs", type=int, default=3)
parser.add_argument("--size", type=int, default=224)
parser.add_argument("--out", default="checkpoints")
parser.add_argument("--resume", action="store_true")
args = parser.parse_args()

normalize = T.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
crop = [T.RandomResizedCrop(args.size, scale=(0.5, 1)), T.RandomHorizontalFlip(), normalize]
train = lp.Loader(args.pack, 32, transform=crop, drop_last=True)
val = lp.Dataset(args.pack, "val", [T.Resize(args.size), T.CenterCrop(args.size), normalize])

transformers.set_seed(0)
model = transformers.AutoModelForImageClassification.from_pretrained(
    args.model, num_labels=len(val.classes), ignore_mismatched_sizes=True
)
settings = transformers.TrainingArguments(
    args.out,
    per_device_train_batch_size=train.batch_size,
    num_train_epochs=args.epochs,
    learning_rate=1e-3,
    save_steps=100,
)
trainer = Trainer(
    model,
    settings,
    train_dataset=train,
    eval_dataset=val,
    compute_metrics=lambda found: {"accuracy": (found.predictions.argmax(1) == found.label_ids).mean()},
)
trainer.train(resume_from_checkpoint=args.resume)
print(f"accuracy {trainer.evaluate()['eval_accuracy']:.3f}")
