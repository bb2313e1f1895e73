//! Runs a small diff as a host would, and damages one of the messages that cross the bridge.
//!
//! The bridge turns a panic into an error, so this looks for what it could not: aborts, hangs and runaway memory.

#![no_main]

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, DictionaryArray, Int32Array, Int64Array, ListArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Int32Type, Schema};
use arrow::ipc::writer::StreamWriter;
use firesteel_core::request;
use firesteel_core::stage::Run;
use serde_json::{Value, json};

/// Which message, counted from the first; bytes to overwrite in it; and where to cut it short.
type Damage = (u8, Vec<(u16, u8)>, Option<u16>);

struct Host {
    damage: Damage,
    messages: u8,
}

impl Host {
    fn send(&mut self, message: impl Into<Vec<u8>>) -> Vec<u8> {
        let (mut message, (target, edits, cut)) = (message.into(), &self.damage);
        if self.messages == target % 8 && !message.is_empty() {
            let length = message.len();
            edits.iter().for_each(|(at, byte)| message[*at as usize % length] = *byte);
            message.truncate(cut.map_or(length, |cut| cut as usize % length));
        }
        self.messages += 1;
        message
    }

    fn stage(&mut self, stage: &Value, input: Vec<u8>) -> Option<Vec<u8>> {
        let environment =
            json!({"pool_bytes": 1 << 24, "task_slots": 1, "threads": 1, "spill_directory": std::env::temp_dir()});
        let spec = self.send(stage["spec"].as_str()?);
        let mut run = Run::open(&spec, environment.to_string().as_bytes(), Vec::new()).ok()?;
        let input = self.send(input);
        run.input(input.len()).ok()?[..input.len()].copy_from_slice(&input);
        run.push(input.len()).and_then(|_| run.finish()).ok()?;
        let mut output = Vec::new();
        while let Some(pieces) = run.pull().ok()? {
            pieces.iter().for_each(|piece| output.extend_from_slice(piece));
        }
        Some(output)
    }

    fn diff(&mut self, method: &str) -> Option<Vec<u8>> {
        let reply = request::answer(&self.send(start_request(method).to_string()), Vec::new());
        let reply: Value = serde_json::from_slice(&reply).ok()?;
        let steps = reply["steps"].as_array()?;
        let fields = vec![Field::new("bucket", DataType::Int32, true), Field::new("block", DataType::Binary, true)];
        let mut blocks = stream(&RecordBatch::new_empty(Arc::new(Schema::new(fields))));
        for (side, read) in (0..).zip(steps.first()?["plan"]["input"]["inputs"].as_array()?) {
            blocks.extend(self.stage(&read["stage"], stream(&table(side)))?);
        }
        self.stage(&steps.last()?["plan"]["stage"], blocks)
    }
}

fn start_request(method: &str) -> Value {
    let field = |name: &str, kind: Value| json!({"name": name, "type": kind, "nullable": true, "metadata": {}});
    let list = json!({"type": "array", "elementType": "integer", "containsNull": true});
    let fields = [field("id", json!("long")), field("city", json!("string")), field("codes", list)];
    let table = json!({"schema": {"type": "struct", "fields": fields}, "rereadable": true, "bytes": 100});
    let session = json!({
        "case_sensitive": false, "ansi": true, "time_zone": "UTC", "parallelism": 2, "shuffle_partitions": 2,
        "settings": {"spark.firesteel.diff.method": method},
    });
    json!({"diff": {"start": {"tables": [table, table], "session": session, "options": {"join_cols": ["id"]}}}})
}

fn table(side: i32) -> RecordBatch {
    let cities = Arc::new(BinaryArray::from_vec(vec![b"Oslo", b"Lima"]));
    let codes = [Some(vec![Some(side), None]), None, Some(vec![])];
    let columns: [(_, ArrayRef); 3] = [
        ("id", Arc::new(Int64Array::from(vec![Some(1), None, Some(1)]))),
        ("city", Arc::new(DictionaryArray::new(Int32Array::from(vec![Some(side), Some(1), None]), cities))),
        ("codes", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(codes))),
    ];
    RecordBatch::try_from_iter(columns).expect("the columns are equally long")
}

fn stream(batch: &RecordBatch) -> Vec<u8> {
    let mut writer = StreamWriter::try_new(Vec::new(), &batch.schema()).expect("the schema is plain");
    writer.write(batch).and_then(|()| writer.into_inner()).expect("memory takes any write")
}

const METHODS: [&str; 2] = ["one_pass", "fingerprint"];

libfuzzer_sys::fuzz_target!(
    init: {
        // Undamaged, the diff must get to its end, or the fuzzer would only ever see the first refusal.
        assert!(METHODS.iter().all(|method| Host { damage: Damage::default(), messages: 0 }.diff(method).is_some()));
        std::panic::set_hook(Box::new(|_| {}));
    },
    |input: (bool, Damage)| {
        let (method, damage) = input;
        _ = std::panic::catch_unwind(|| Host { damage, messages: 0 }.diff(METHODS[usize::from(method)]));
    }
);
