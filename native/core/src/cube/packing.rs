//! Integers as their distances from the least of them, in as few whole bytes as the greatest distance needs.
//!
//! ```text
//! | least: i64 | width: u8 | distances |
//! ```
//!
//! Counts, sums and keys are mostly small, and a shuffle costs by the byte before Spark compresses it.

use arrow::buffer::Buffer;
use bytemuck::pod_read_unaligned;

use crate::Result;
use crate::ipc::split_off;

pub fn pack(numbers: impl ExactSizeIterator<Item = i64> + Clone, output: &mut Vec<u8>) {
    fn put<const WIDTH: usize>(distances: impl ExactSizeIterator<Item = i64>, output: &mut Vec<u8>) {
        output.push(WIDTH as u8);
        let start = output.len();
        output.resize(start + WIDTH * distances.len(), 0);
        for (slot, distance) in output[start..].as_chunks_mut::<WIDTH>().0.iter_mut().zip(distances) {
            slot.copy_from_slice(&distance.to_le_bytes()[..WIDTH]);
        }
    }
    let (least, greatest) = numbers.clone().fold((i64::MAX, i64::MIN), |(low, high), n| (low.min(n), high.max(n)));
    output.extend(least.to_le_bytes());
    let distances = numbers.map(|number| number.wrapping_sub(least));
    match greatest.abs_diff(least) {
        0 => output.push(0),
        0x1..0x100 => put::<1>(distances, output),
        0x100..0x1_0000 => put::<2>(distances, output),
        0x1_0000..0x100_0000 => put::<3>(distances, output),
        0x100_0000..0x1_0000_0000 => put::<4>(distances, output),
        _ => put::<8>(distances, output),
    }
}

/// Takes `count` numbers off the front.
pub fn unpack(input: &mut Buffer, count: usize) -> Result<Vec<i64>> {
    fn take<const WIDTH: usize>(least: i64, distances: &[u8]) -> Vec<i64> {
        let number = |distance: &[u8; WIDTH]| {
            let mut bytes = [0; 8];
            bytes[..WIDTH].copy_from_slice(distance);
            least.wrapping_add(i64::from_le_bytes(bytes))
        };
        distances.as_chunks().0.iter().map(number).collect()
    }
    let header = split_off(input, 9)?;
    let (least, width) = (i64::from_le(pod_read_unaligned(&header[..8])), usize::from(header[8]));
    let distances = split_off(input, width * count)?;
    Ok(match width {
        0 => vec![least; count],
        1 => take::<1>(least, &distances),
        2 => take::<2>(least, &distances),
        3 => take::<3>(least, &distances),
        4 => take::<4>(least, &distances),
        _ => take::<8>(least, &distances),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unpacks_what_it_packed_at_the_edge_of_every_width() {
        let edges = (0..63).flat_map(|bits| [vec![-5, (1 << bits) - 6, -5], vec![(1 << bits) - 5, -5]]);
        for numbers in edges.chain([vec![], vec![7], vec![i64::MAX, i64::MIN, 0]]) {
            let mut packed = Vec::new();
            pack(numbers.iter().copied(), &mut packed);
            let mut packed = Buffer::from(packed);
            assert_eq!(unpack(&mut packed, numbers.len()).unwrap(), numbers);
            assert!(packed.is_empty());
        }
    }
}
