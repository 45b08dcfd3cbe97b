//! AES in its modes, and GCM's hash. The library keeps a cipher's state between calls.

use aes::cipher::consts::U16;
use aes::cipher::{
    BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, InnerIvInit, KeyInit, StreamCipher,
    StreamCipherCoreWrapper, StreamCipherSeek,
};
use aes::{Aes128, Aes192, Aes256, Block};
use ctr::flavors::{Ctr32BE, Ctr128BE};
use ctr::{CtrCore, CtrFlavor};
use ghash::GHash;
use ghash::universal_hash::UniversalHash;
use guest_kernel::Errno;

use super::call::{Binary, Bytes, Call, Fault, Outcome};

const BLOCK: usize = 16;

/// `(operation, key, vector, bytes, position)`. Only the counter modes have a position, or take part of a block.
pub fn aes<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let (key, mut bytes) = (call.bytes(1)?.to_vec(), call.bytes(3)?.to_vec());
    match key.len() {
        16 => convert::<Aes128>(call, &key, &mut bytes),
        24 => convert::<Aes192>(call, &key, &mut bytes),
        _ => convert::<Aes256>(call, &key, &mut bytes),
    }?;
    call.give(Binary(bytes))
}

fn convert<C>(call: &Call<'_, '_>, key: &[u8], bytes: &mut [u8]) -> Result<(), Fault>
where
    C: BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt + KeyInit,
{
    let (cipher, vector) = (C::new_from_slice(key).map_err(|_| Errno::Invalid)?, block_at(call, 2)?);
    match &*call.text(0)? {
        "encrypt ecb" => each_block(bytes, &mut |block| cipher.encrypt_block(block)),
        "decrypt ecb" => each_block(bytes, &mut |block| cipher.decrypt_block(block)),
        "encrypt cbc" => {
            let mut chain = cbc::Encryptor::inner_iv_init(cipher, &vector);
            each_block(bytes, &mut |block| chain.encrypt_block(block))
        }
        "decrypt cbc" => {
            let mut chain = cbc::Decryptor::inner_iv_init(cipher, &vector);
            each_block(bytes, &mut |block| chain.decrypt_block(block))
        }
        "ctr" => mask(call, bytes, CtrCore::<_, Ctr128BE>::inner_iv_init(cipher, &vector)),
        "gcm" => mask(call, bytes, CtrCore::<_, Ctr32BE>::inner_iv_init(cipher, &vector)),
        _ => Err(Errno::Invalid.into()),
    }
}

fn block_at(call: &Call<'_, '_>, index: usize) -> Result<Block, Fault> {
    Ok(Block::try_from(&*call.bytes(index)?).map_err(|_| Errno::Invalid)?)
}

fn each_block(bytes: &mut [u8], work: &mut dyn FnMut(&mut Block)) -> Result<(), Fault> {
    let (blocks, []) = bytes.as_chunks_mut::<BLOCK>() else { return Err(Errno::Invalid.into()) };
    blocks.iter_mut().for_each(|block| work(block.into()));
    Ok(())
}

fn mask<C, F>(call: &Call<'_, '_>, bytes: &mut [u8], counter: CtrCore<C, F>) -> Result<(), Fault>
where
    C: BlockCipherEncrypt<BlockSize = U16>,
    F: CtrFlavor<U16>,
{
    let mut stream = StreamCipherCoreWrapper::from_core(counter);
    stream.try_seek(call.get::<u64>(4)?).map_err(|_| Errno::Invalid)?;
    Ok(stream.try_apply_keystream(bytes).map_err(|_| Errno::Invalid)?)
}

/// `(key, parts)`: each part is padded to whole blocks.
pub fn ghash<'js>(call: &Call<'_, 'js>) -> Outcome<'js> {
    let mut hasher = GHash::new(&block_at(call, 0)?);
    for part in call.get::<Vec<Bytes>>(1)? {
        hasher.update_padded(&part);
    }
    call.give(Binary(hasher.finalize()))
}
