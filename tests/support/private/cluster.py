from jumar._cluster.sizing import SlotSize, slot_size
