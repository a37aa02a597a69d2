"""Spark's half of test_spark.py, as one process. Usage: spark_side.py PLAN.json

The plan lists files to write from a query, and files to read. Rows are shown as text, as Spark casts them."""

import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession
from pyspark.sql.functions import base64, col, to_json

plan_path = Path(sys.argv[1])
plan = json.loads(plan_path.read_text())
builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
builder = builder.config("spark.driver.host", "127.0.0.1").config("spark.driver.bindAddress", "127.0.0.1")
spark = builder.config(
    "spark.driver.extraJavaOptions", f"-Duser.timezone={plan['zone']} -XX:TieredStopAtLevel=1"
).getOrCreate()


def as_text(name, kind):
    if kind == "binary":
        return base64(col(name)).alias(name)
    return (to_json(col(name)) if "<" in kind else col(name).cast("string")).alias(name)


def run(task):
    for key, value in task.get("settings", {}).items():
        spark.conf.set(key, value)
    if "query" in task:
        frame = spark.sql(task["query"])
        frame.coalesce(1).write.options(**task.get("options", {})).format(task["format"]).save(task["path"])
    else:
        frame = spark.read.format(task["format"]).load(task["path"]).where(task.get("where", "true"))
    rows = [row.asDict() for row in frame.select([as_text(*column) for column in frame.dtypes]).collect()]
    for key in task.get("settings", {}):
        spark.conf.unset(key)
    return {"types": dict(frame.dtypes), "rows": rows}


answers = {}
for name, task in plan["tasks"].items():
    try:
        answers[name] = run(task)
    except Exception as failure:
        answers[name] = {"error": str(failure)[:2000]}
plan_path.with_name("answers.json").write_text(json.dumps(answers))
