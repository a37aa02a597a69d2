"""Job files as dictionaries."""


def step(name, **parameters):
    """A reader, writer or transformer. A parameter that is None is left out."""
    return {"name": name, "parameter": {key: value for key, value in parameters.items() if value is not None}}


def job(reader, writer, *, transformers=None, channels=None, core=None, common=None, **setting):
    """Other keywords go into job.setting: job(r, w, errorLimit={"record": 1})."""
    entry = {"reader": reader, "writer": writer}
    if transformers:
        entry["transformer"] = transformers
    if channels is not None:
        setting["speed"] = {"channel": channels, **setting.get("speed", {})}
    document = {"job": {"setting": setting, "content": [entry]}, "core": core, "common": common}
    return {key: value for key, value in document.items() if value is not None}


def stream_reader(*columns, rows=1):
    """A column is a streamreader column object, or the text that it always holds."""
    described = [c if isinstance(c, dict) else {"type": "string", "value": c} for c in columns or ["x"]]
    return step("streamreader", column=described, sliceRecordCount=rows)


def stream_writer(**parameters):
    return step("streamwriter", **parameters)
