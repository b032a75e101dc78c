//! Seeded properties of the frames that controller and agent exchange.

use fleetplay_wire::{Decoder, Frame, FrameKind, MAX_BODY, Outbox};

use super::Dice;

fn frames(dice: &mut Dice) -> Vec<Frame> {
    let frame = |dice: &mut Dice| {
        let longest = [1, 30, 2000, 400_000][dice.below(40).saturating_sub(36)];
        let body = dice.roll().to_le_bytes().repeat(longest / 8 + 1)[..dice.below(longest)].to_vec();
        Frame::new(FrameKind::ALL[dice.below(FrameKind::ALL.len())], dice.roll())
            .with_number(dice.roll())
            .with_body(body)
    };
    (0..dice.below(40)).map(|_| frame(dice)).collect()
}

fn encoded(frames: &[Frame]) -> Vec<u8> {
    let mut bytes = Vec::new();
    frames.iter().for_each(|frame| frame.encode(&mut bytes));
    bytes
}

#[test]
fn frames_arrive_whole_however_writes_are_cut() {
    for seed in 0..300 {
        let mut dice = Dice(seed);
        let sent = frames(&mut dice);
        let (mut outbox, mut decoder, mut received) = (Outbox::default(), Decoder::default(), Vec::new());
        let mut queued = sent.iter().peekable();
        while queued.peek().is_some() || !outbox.unsent().is_empty() {
            queued.by_ref().take(dice.below(3)).for_each(|frame| outbox.push(frame));
            let most = [3, 40, 100_000][dice.below(3)];
            let taken = dice.below(most).min(outbox.unsent().len());
            decoder.feed(&outbox.unsent()[..taken], &mut received).unwrap();
            outbox.advance(taken);
        }
        assert!(received == sent, "seed {seed}");
    }
}

#[test]
fn a_line_that_breaks_gives_only_the_frames_that_were_complete() {
    for seed in 0..300 {
        let mut dice = Dice(seed);
        let sent = frames(&mut dice);
        let bytes = encoded(&sent);
        let cut = dice.below(bytes.len() + 1);
        let mut received = Vec::new();
        Decoder::default().feed(&bytes[..cut], &mut received).unwrap();
        let complete = sent.iter().scan(0, |end, frame| {
            *end += frame.size();
            (*end <= cut).then_some(frame)
        });
        assert!(received.iter().eq(complete), "seed {seed}");
    }
}

#[test]
fn damaged_bytes_are_refused_or_read_as_they_stand() {
    let mut refused = 0;
    for seed in 0..300 {
        let mut dice = Dice(seed);
        let mut bytes = encoded(&frames(&mut dice));
        for _ in 0..bytes.len().min(4) {
            let at = dice.below(bytes.len().min(400));
            bytes[at] = dice.roll() as u8;
        }
        let mut received = Vec::new();
        refused += usize::from(Decoder::default().feed(&bytes, &mut received).is_err());
        assert!(bytes.starts_with(&encoded(&received)), "seed {seed}");
    }
    assert!(refused > 30, "only {refused} were refused");
}

#[test]
fn a_length_past_the_limit_is_refused_before_its_body() {
    let mut header = encoded(&[Frame::new(FrameKind::End, 1)]);
    let at = header.len() - 4;
    header[at..].copy_from_slice(&(MAX_BODY as u32 + 1).to_le_bytes());
    assert!(Decoder::default().feed(&header, &mut Vec::new()).is_err());
}
