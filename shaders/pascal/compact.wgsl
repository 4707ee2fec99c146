// Lists the key and index of each marked pixel, in order.

@group(0) @binding(3) var<storage, read> incoming: array<u32>;
@group(0) @binding(4) var<storage, read> truth: array<u32>;
@group(0) @binding(5) var<storage, read_write> keys: array<u32>;
@group(0) @binding(6) var<storage, read_write> order: array<u32>;

fn run(item: u32, thread: Thread) {
    let seat = seat_of(thread);
    let part = parameters.first / (32u * PART_WORDS) + item;
    var place = marks_before(seat, part).x;
    for (var word = first_word(seat, part); word < first_word(seat, part) + OWN_WORDS; word++) {
        for (var rest = marks[word]; rest != 0u && place < parameters.capacity; rest &= rest - 1u) {
            let pixel = 32u * word + firstTrailingBit(rest) - parameters.first;
            keys[place] = key_of(incoming[pixel], byte_of(truth[pixel / 4u], pixel));
            order[place] = parameters.first + pixel;
            place++;
        }
    }
}
