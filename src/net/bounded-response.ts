import { ErrandError } from '../base/errors.ts';

export const LARGEST_PIECE_BYTES = 16 * 1024 * 1024;
const EVENT_END = /\n\r?\n|\r\r/;

export const answerTooLarge = (): ErrandError => new ErrandError('its answer is over 16 MiB');

/** For a library that reads without a limit. The body fails past 16 MiB, or an event stream past that in one event. */
export function boundedResponse(response: Response, onOverflow?: (error: ErrandError) => void): Response {
  if (!response.body) return response;
  const hasEvents = response.ok && /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
  let [size, carried] = [0, ''];
  const counting = new TransformStream<Uint8Array, Uint8Array>({
    transform(bytes, controller) {
      size += bytes.length;
      if (size > LARGEST_PIECE_BYTES) {
        const error = answerTooLarge();
        onOverflow?.(error);
        throw error;
      }
      controller.enqueue(bytes);
      if (!hasEvents) return;
      const text = carried + Buffer.from(bytes).toString('latin1');
      if (EVENT_END.test(text)) size = 0;
      carried = text.slice(-2);
    },
  });
  return new Response(response.body.pipeThrough(counting), response);
}
